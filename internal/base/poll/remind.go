package poll

import (
	"fmt"
	"time"
)

// Remind shows that long work goes on, until the returned function is called.
func Remind(progress func(string), text string) (stop func()) {
	began, ticker := time.Now(), time.NewTicker(15*time.Second)
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ticker.C:
				progress(fmt.Sprintf("%s (%s)", text, time.Since(began).Round(time.Second)))
			case <-quit:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(quit)
		<-done
	}
}
