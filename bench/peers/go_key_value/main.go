// Enough of Redis for `redis-benchmark -t set,get`, on one thread.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync"
)

const maxWords, maxWord = 3, 256

var (
	lock  sync.Mutex
	store = map[string]*[]byte{}
)

func readCount(in *bufio.Reader, mark byte, most int) int {
	line, err := in.ReadSlice('\n')
	if err != nil || len(line) < 4 || line[0] != mark {
		return -1
	}
	count, err := strconv.Atoi(string(line[1 : len(line)-2]))
	if err != nil || count > most {
		return -1
	}
	return count
}

func answer(out []byte, words [][]byte) []byte {
	lock.Lock()
	defer lock.Unlock()
	if len(words) == 3 && string(words[0]) == "SET" {
		value := store[string(words[1])]
		if value == nil {
			value = new([]byte)
			store[string(words[1])] = value
		}
		*value = append((*value)[:0], words[2]...)
		return append(out, "+OK\r\n"...)
	}
	if len(words) != 2 || string(words[0]) != "GET" {
		return append(out, "-ERR unknown command\r\n"...)
	}
	value := store[string(words[1])]
	if value == nil {
		return append(out, "$-1\r\n"...)
	}
	out = strconv.AppendInt(append(out, '$'), int64(len(*value)), 10)
	return append(append(append(out, "\r\n"...), *value...), "\r\n"...)
}

func serve(client net.Conn) {
	defer client.Close()
	in := bufio.NewReader(client)
	var space [maxWords][maxWord + 2]byte
	var words [maxWords][]byte
	var replies []byte
	for count := readCount(in, '*', maxWords); count > 0; count = readCount(in, '*', maxWords) {
		for i := range count {
			size := readCount(in, '$', maxWord)
			if size < 0 {
				return
			}
			if _, err := io.ReadFull(in, space[i][:size+2]); err != nil {
				return
			}
			words[i] = space[i][:size]
		}
		replies = answer(replies, words[:count])
		if in.Buffered() > 0 && len(replies) < 4096 {
			continue
		}
		if _, err := client.Write(replies); err != nil {
			return
		}
		replies = replies[:0]
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[2])
	if err != nil {
		panic(err)
	}
	fmt.Printf("serve %d port\n", listener.Addr().(*net.TCPAddr).Port)
	for {
		client, err := listener.Accept()
		if err != nil {
			panic(err)
		}
		go serve(client)
	}
}
