package consume

import (
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
)

// unanswered lists the deliveries that a consumer has yet to answer. It is safe for concurrent use.
type unanswered struct {
	mu    sync.Mutex
	byTag map[uint64]drivers.Delivery
	added int64
}

func (u *unanswered) add(tag uint64, d drivers.Delivery) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byTag == nil {
		u.byTag = map[uint64]drivers.Delivery{}
	}
	d.Receipt = nil
	u.byTag[tag], u.added = d, u.added+1
}

func (u *unanswered) settle(tag uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byTag, tag)
}

func (u *unanswered) settleUpTo(last uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.byTag, func(tag uint64, _ drivers.Delivery) bool { return tag <= last })
}

// list returns the deliveries in order of arrival, if that many deliveries have been added.
func (u *unanswered) list(arrived int64) (deliveries []drivers.Delivery, whole bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.added < arrived {
		return nil, false
	}
	for _, tag := range slices.Sorted(maps.Keys(u.byTag)) {
		deliveries = append(deliveries, u.byTag[tag])
	}
	return deliveries, true
}
