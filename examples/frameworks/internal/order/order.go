// Package order is the work that the Go workers do.
package order

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

// Ship does the work for a body such as {"n": 7}, and records it.
func Ship(body []byte) error {
	var order struct{ N int64 }
	if err := json.Unmarshal(body, &order); err != nil {
		return err
	}
	time.Sleep(200 * time.Millisecond) // the work
	record, err := os.OpenFile(cmp.Or(os.Getenv("FINISHED"), "finished.txt"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(record, order.N)
	if err := errors.Join(err, record.Close()); err != nil {
		return err
	}
	fmt.Println("done", order.N)
	return nil
}
