// The workloads of ../trees.h on goroutines, with two threads.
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

func check(ok bool) {
	if !ok {
		panic("wrong result")
	}
}

func report(start time.Time, count int) {
	fmt.Printf("%s %.2f ns\n", os.Args[1], float64(time.Since(start))/float64(count))
}

type tally struct {
	sync.WaitGroup
	total atomic.Int64
}

func queens(columns, left, right uint32) int64 {
	const full = 1<<12 - 1
	open := ^(columns | left | right) & full
	if columns == full {
		return 1
	} else if open == 0 {
		return 0
	}
	var found tally
	for ; open != 0; open &= open - 1 {
		queen := open & -open
		found.Add(1)
		go func() {
			found.total.Add(queens(columns|queen, (left|queen)<<1, (right|queen)>>1))
			found.Done()
		}()
	}
	found.Wait()
	return found.total.Load()
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func merge(from, to []int32) {
	half := len(from) / 2
	left, right, out := 0, half, 0
	for ; left < half && right < len(from); out++ {
		takesRight := 0
		if from[right] < from[left] {
			takesRight = 1
		}
		to[out] = min(from[left], from[right])
		right += takesRight
		left += 1 - takesRight
	}
	out += copy(to[out:], from[left:half])
	copy(to[out:], from[right:])
}

func sort(from, to []int32) {
	if len(from) < 2 {
		return
	}
	half := len(from) / 2
	var first sync.WaitGroup
	first.Add(1)
	go func() { sort(to[:half], from[:half]); first.Done() }()
	sort(to[half:], from[half:])
	first.Wait()
	merge(from, to)
}

func benchSort() {
	from := make([]int32, 1<<20)
	for i := range from {
		other := mix(uint64(i)) % uint64(i+1)
		from[i] = from[other]
		from[other] = int32(i)
	}
	to := slices.Clone(from)
	start := time.Now()
	sort(from, to)
	report(start, len(to))
	for i, item := range to {
		check(int(item) == i)
	}
}

func search(node uint64, children int) int64 {
	if children == 0 {
		return 1
	}
	var found tally
	found.Add(children)
	for i := range children {
		go func() {
			child, grandchildren := mix(node+uint64(i+1)*0x9e3779b97f4a7c15), 0
			if child%1000000 < 124875 {
				grandchildren = 8
			}
			found.total.Add(search(child, grandchildren))
			found.Done()
		}()
	}
	found.Wait()
	return 1 + found.total.Load()
}

func main() {
	runtime.GOMAXPROCS(2)
	start := time.Now()
	switch os.Args[len(os.Args)-1] {
	case "queens":
		check(queens(0, 0, 0) == 14200)
		report(start, 856189)
	case "sort":
		benchSort()
	case "search":
		check(search(4, 2000) == 2176905)
		report(start, 2176905)
	default:
		log.Fatal("workloads: queens sort search")
	}
}
