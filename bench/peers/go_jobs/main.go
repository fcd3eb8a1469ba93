// Go's ways to race, gather, cancel and time out. Sizes follow ../bench.h.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	rounds = 1_000_000
	batch  = 1000
	yields = 5000
	limit  = 10 * time.Second
)

func check(ok bool) {
	if !ok {
		panic("wrong result")
	}
}

// together runs work(0) to work(count-1) side by side.
func together(count int, work func(int)) {
	var group sync.WaitGroup
	group.Add(count)
	for i := range count {
		go func() { work(i); group.Done() }()
	}
	group.Wait()
}

func first() int {
	done := make(chan struct{}, 1)
	for range rounds {
		timer := time.NewTimer(limit)
		go func() { done <- struct{}{} }()
		select {
		case <-done:
		case <-timer.C:
			check(false)
		}
		timer.Stop()
	}
	return rounds
}

func all() int {
	for range rounds {
		together(2, func(int) { runtime.Gosched() })
	}
	return rounds
}

func capped() int {
	for range rounds / batch {
		together(10, func(int) {
			for range batch / 10 {
				runtime.Gosched()
			}
		})
	}
	return rounds
}

func deadline() int {
	timer := time.NewTimer(limit)
	for range rounds {
		runtime.Gosched()
		check(timer.Reset(limit))
	}
	return rounds
}

type key struct{}

func locals() int {
	ctx := context.WithValue(context.Background(), key{}, 1)
	for range rounds / batch {
		together(batch, func(int) { check(ctx.Value(key{}) == 1) })
	}
	return rounds
}

func cancel() int {
	done := make(chan bool)
	for range rounds {
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			timer := time.NewTimer(limit)
			select {
			case <-ctx.Done():
			case <-timer.C:
			}
			done <- timer.Stop()
		}()
		runtime.Gosched()
		stop()
		check(<-done)
	}
	return rounds
}

func poolYield() int {
	together(batch, func(int) {
		for range yields {
			runtime.Gosched()
		}
	})
	return batch * yields
}

func poolTimeout() int {
	together(batch, func(int) {
		for range rounds / batch {
			ctx, stop := context.WithTimeout(context.Background(), limit)
			runtime.Gosched()
			check(ctx.Err() == nil)
			stop()
		}
	})
	return rounds
}

func main() {
	workloads := map[string]func() int{"first": first, "all": all, "capped": capped,
		"deadline": deadline, "locals": locals, "cancel": cancel, "pool_yield": poolYield,
		"pool_timeout": poolTimeout}
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: WORKLOAD")
		os.Exit(2)
	}
	start := time.Now()
	count := workloads[os.Args[1]]()
	fmt.Printf("%s %.2f ns\n", os.Args[1], float64(time.Since(start).Nanoseconds())/float64(count))
}
