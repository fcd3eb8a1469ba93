// Go's channels and locks. Workloads and sizes follow ../../channel.c, locks.c and wake.c.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	rounds   = 1_000_000
	items    = 5_000_000
	capacity = 1024
	crowd    = 100
	rivals   = 8
)

func check(ok bool) {
	if !ok {
		panic("wrong result")
	}
}

func sumBelow(n int) int { return n * (n - 1) / 2 }

func together(jobs int, job func()) {
	var group sync.WaitGroup
	group.Add(jobs)
	for range jobs {
		go func() { job(); group.Done() }()
	}
	group.Wait()
}

func produce(to chan int, count int) {
	for i := range count {
		to <- i
	}
}

func pingPong(capacity int) int {
	ping, pong := make(chan int, capacity), make(chan int, capacity)
	go func() {
		for v := range ping {
			pong <- v
		}
	}()
	sum := 0
	for i := range rounds {
		ping <- i
		sum += <-pong
	}
	check(sum == sumBelow(rounds))
	return 2 * rounds
}

func bulk(producers int) int {
	numbers, sum := make(chan int, capacity), 0
	for range producers {
		go produce(numbers, items/producers)
	}
	for range items {
		sum += <-numbers
	}
	check(sum == producers*sumBelow(items/producers))
	return items
}

func large() int {
	records, sum := make(chan [32]int, capacity), 0
	go func() {
		var record [32]int
		for i := range items {
			record[31] = i
			records <- record
		}
	}()
	for range items {
		record := <-records
		sum += record[31]
	}
	check(sum == sumBelow(items))
	return items
}

func selectTwo() int {
	left, right, sum := make(chan int, 1), make(chan int, 1), 0
	go produce(left, rounds)
	go produce(right, rounds)
	for range 2 * rounds {
		select {
		case v := <-left:
			sum += v
		case v := <-right:
			sum += v
		}
	}
	check(sum == 2*sumBelow(rounds))
	return 2 * rounds
}

func selectTimer() int {
	numbers, sum := make(chan int, 1), 0
	go produce(numbers, rounds)
	timer := time.NewTimer(10 * time.Second)
	for range rounds {
		timer.Reset(10 * time.Second)
		select {
		case v := <-numbers:
			sum += v
		case <-timer.C:
		}
	}
	check(sum == sumBelow(rounds))
	return rounds
}

func future() int {
	type request struct {
		number int
		reply  chan int
	}
	requests, sum := make(chan request, 1), 0
	go func() {
		for r := range requests {
			r.reply <- r.number
		}
	}()
	for i := range rounds {
		reply := make(chan int, 1)
		requests <- request{i, reply}
		sum += <-reply
	}
	check(sum == sumBelow(rounds))
	return rounds
}

func mutex(jobs int) int {
	var lock sync.Mutex
	count := 0
	together(jobs, func() {
		for range items / jobs {
			lock.Lock()
			count++
			lock.Unlock()
		}
	})
	check(count == items)
	return items
}

func mutexHeld() int {
	var lock sync.Mutex
	count := 0
	together(crowd, func() {
		for range rounds / crowd {
			lock.Lock()
			runtime.Gosched()
			count++
			lock.Unlock()
		}
	})
	check(count == rounds)
	return rounds
}

func rwlock() int {
	var lock sync.RWMutex
	written, seen := 0, 0
	for i := range items {
		if i%10 == 0 {
			lock.Lock()
			written++
			lock.Unlock()
		} else {
			lock.RLock()
			seen = written
			lock.RUnlock()
		}
	}
	check(seen == items/10)
	return items
}

// A buffered channel is Go's usual semaphore.
func semaphore() int {
	permits, count := make(chan struct{}, crowd/10), 0
	together(crowd, func() {
		for range rounds / crowd {
			permits <- struct{}{}
			runtime.Gosched()
			count++
			<-permits
		}
	})
	check(count == rounds)
	return rounds
}

func cond() int {
	var lock sync.Mutex
	changed, turn, players := sync.NewCond(&lock), 0, 0
	together(2, func() {
		lock.Lock()
		me := players
		players++
		for range rounds {
			for turn%2 != me {
				changed.Wait()
			}
			turn++
			changed.Signal()
		}
		lock.Unlock()
	})
	check(turn == 2*rounds)
	return turn
}

func event() int {
	ping, pong, count := make(chan struct{}, 1), make(chan struct{}, 1), 0
	go func() {
		for range ping {
			count++
			pong <- struct{}{}
		}
	}()
	for range rounds {
		ping <- struct{}{}
		<-pong
	}
	check(count == rounds)
	return 2 * rounds
}

func latch() int {
	count := 0
	for range rounds / crowd {
		together(crowd, func() { count++ })
	}
	check(count == rounds)
	return rounds
}

// The sender keeps its thread busy, so the receiver has to be woken on the other one.
func wake(wakes int, gap time.Duration) {
	numbers := make(chan int64, 1)
	var seen atomic.Int64
	go func() {
		for v := range numbers {
			seen.Store(v)
		}
	}()
	delays := make([]time.Duration, wakes)
	for i := int64(1); i <= int64(wakes); i++ {
		for rest := time.Now(); time.Since(rest) < gap; {
		}
		start := time.Now()
		numbers <- i
		for seen.Load() != i {
		}
		delays[i-1] = time.Since(start)
	}
	slices.Sort(delays)
	fmt.Printf("%s %d ns\n", os.Args[1], delays[wakes/2].Nanoseconds())
}

func timed(threads int, workload func() int) func() {
	return func() {
		runtime.GOMAXPROCS(threads)
		start := time.Now()
		count := workload()
		fmt.Printf("%s %.2f ns\n", os.Args[1], float64(time.Since(start))/float64(count))
	}
}

func main() {
	workloads := map[string]func(){
		"rendezvous":      timed(1, func() int { return pingPong(0) }),
		"large":           timed(1, large),
		"select":          timed(1, selectTwo),
		"select_timer":    timed(1, selectTimer),
		"future":          timed(1, future),
		"mutex":           timed(1, func() int { return mutex(1) }),
		"mutex_held":      timed(1, mutexHeld),
		"rwlock":          timed(1, rwlock),
		"semaphore":       timed(1, semaphore),
		"cond":            timed(1, cond),
		"event":           timed(1, event),
		"latch":           timed(1, latch),
		"pool_channel":    timed(2, func() int { return pingPong(1) }),
		"pool_bulk":       timed(2, func() int { return bulk(1) }),
		"pool_fan_in":     timed(2, func() int { return bulk(rivals) }),
		"mutex_contended": timed(2, func() int { return mutex(rivals) }),
		"wake":            func() { wake(2000, 2*time.Microsecond) },
		"wake_asleep":     func() { wake(300, time.Millisecond) },
	}
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: WORKLOAD")
	}
	runtime.GOMAXPROCS(2)
	workloads[os.Args[1]]()
}
