// The workloads of bench/io.c and bench/tls.c, in Go.
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/big"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	trips, message, chunk  = 50000, 64, 65536
	connects, lines, line  = 10000, 4000000, 32
	fileSize, block        = 16 << 20, 4096
	fileReads, fileWrites  = 300000, 30000
	sends, calls, children = 32, 30000, 300
	fileCalls, syncs       = 20000, 200
	handshakes, chunks     = 300, 4000
)

var (
	file           *os.File
	client, server *tls.Config
)

func check(ok bool) {
	if !ok {
		panic("wrong result")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ping(in io.Reader, out io.Writer) int {
	data := make([]byte, 4096)
	for range trips {
		check(must(out.Write(data[:message])) == message && must(in.Read(data)) == message)
	}
	return trips
}

func pong(in io.Reader, out io.Writer) {
	data := make([]byte, 4096)
	for size, _ := in.Read(data); size == message; size, _ = in.Read(data) {
		must(out.Write(data[:size]))
	}
}

func drain(in io.Reader) chan int {
	done := make(chan int)
	go func() {
		data, total := make([]byte, chunk), 0
		for size, _ := in.Read(data); size > 0; size, _ = in.Read(data) {
			total += size
		}
		done <- total
	}()
	return done
}

func unixPair() (net.Conn, net.Conn) {
	fds := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	wrap := func(fd int) net.Conn {
		original := os.NewFile(uintptr(fd), "")
		defer original.Close()
		return must(net.FileConn(original))
	}
	return wrap(fds[0]), wrap(fds[1])
}

// Without keep-alive probes and multipath, which the others do not set up either.
func listen() *net.TCPListener {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	return must(config.Listen(context.Background(), "tcp", "127.0.0.1:0")).(*net.TCPListener)
}

func connect(listener *net.TCPListener, address string) (*net.TCPConn, *net.TCPConn) {
	near := must((&net.Dialer{KeepAlive: -1}).Dial("tcp", address))
	return near.(*net.TCPConn), must(listener.AcceptTCP())
}

func tcpPair() (*net.TCPConn, *net.TCPConn) {
	listener := listen()
	defer listener.Close()
	return connect(listener, listener.Addr().String())
}

func tlsPair() (*tls.Conn, *tls.Conn) {
	plainNear, plainFar := tcpPair()
	near, far := tls.Client(plainNear, client), tls.Server(plainFar, server)
	accepted := make(chan error)
	go func() { accepted <- far.Handshake() }()
	check(near.Handshake() == nil && <-accepted == nil)
	return near, far
}

func setUp() {
	file = must(os.CreateTemp("/var/tmp", "cawait-bench-"))
	check(os.Remove(file.Name()) == nil)
	zeros := make([]byte, block)
	for range fileSize / block {
		must(file.Write(zeros))
	}

	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	form := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"localhost"},
		NotAfter: time.Now().Add(time.Hour)}
	signed := must(x509.CreateCertificate(rand.Reader, form, form, &key.PublicKey, key))
	client = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost",
		CurvePreferences: []tls.CurveID{tls.X25519}}
	client.RootCAs.AddCert(must(x509.ParseCertificate(signed)))
	server = &tls.Config{SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}}}
}

// Go runs the callback, and waits for readiness only if that gives false.
func tradeWhenReady(conn net.Conn, isFirst bool) int {
	raw, data := must(conn.(syscall.Conn).SyscallConn()), make([]byte, 4096)
	send := func(fd uintptr) { check(must(syscall.Write(int(fd), data[:message])) == message) }
	receive := func(fd uintptr) bool {
		size, _ := syscall.Read(int(fd), data)
		return size == message
	}
	for range trips {
		check(!isFirst || raw.Control(send) == nil)
		check(raw.Read(receive) == nil)
		check(isFirst || raw.Control(send) == nil)
	}
	return trips
}

func atBlocks(count int, call func([]byte, int64) (int, error)) int {
	data := make([]byte, block)
	for i := range int64(count) {
		check(must(call(data, i*7919%(fileSize/block)*block)) == block)
	}
	return count
}

var workloads = map[string]func() int{
	"unix": func() int {
		near, far := unixPair()
		go pong(far, far)
		return ping(near, near)
	},
	"pipe": func() int {
		farIn, nearOut, _ := os.Pipe()
		nearIn, farOut, _ := os.Pipe()
		go pong(farIn, farOut)
		return ping(nearIn, nearOut)
	},
	"udp": func() int {
		far := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		near := must(net.Dial("udp", far.LocalAddr().String()))
		go func() {
			for data := make([]byte, message); ; {
				size, from, _ := far.ReadFromUDPAddrPort(data)
				must(far.WriteToUDPAddrPort(data[:size], from))
			}
		}()
		return ping(near, near)
	},
	"connect": func() int {
		listener := listen()
		address := listener.Addr().String()
		for range connects {
			near, far := connect(listener, address)
			check(near.SetLinger(0) == nil && near.Close() == nil && far.Close() == nil)
		}
		return connects
	},
	"writev": func() int {
		near, far := unixPair()
		done, data := drain(far), make([]byte, message)
		var room [16][]byte
		var pieces net.Buffers
		for range trips {
			for i := range room {
				room[i] = data
			}
			pieces = room[:]
			must(pieces.WriteTo(near))
		}
		check(near.Close() == nil && <-done == trips*len(room)*message)
		return trips
	},
	"read_line": func() int {
		near, far := unixPair()
		go func() {
			data := bytes.Repeat(append(bytes.Repeat([]byte("x"), line-1), '\n'), 2000)
			for range lines / 2000 {
				must(near.Write(data))
			}
		}()
		reader := bufio.NewReaderSize(far, 16384)
		for range lines {
			check(len(must(reader.ReadSlice('\n'))) == line)
		}
		return lines
	},
	"file_read":  func() int { return atBlocks(fileReads, file.ReadAt) },
	"file_write": func() int { return atBlocks(fileWrites, file.WriteAt) },
	"file_write_serving": func() int {
		go listen().Accept()
		return atBlocks(fileWrites, file.WriteAt)
	},
	"file_open": func() int {
		for range fileCalls {
			check(must(os.Open("/etc/passwd")).Close() == nil)
		}
		return fileCalls
	},
	"file_stat": func() int {
		for range fileCalls {
			check(must(os.Stat("/etc/passwd")).Mode().IsRegular() && must(file.Stat()).Size() == fileSize)
		}
		return fileCalls
	},
	"file_sync": func() int {
		return atBlocks(syncs, func(data []byte, at int64) (int, error) {
			return must(file.WriteAt(data, at)), file.Sync()
		})
	},
	"ready": func() int {
		near, far := unixPair()
		go tradeWhenReady(far, false)
		return tradeWhenReady(near, true)
	},
	"send_file": func() int {
		near, far := tcpPair()
		done := drain(far)
		for range sends {
			check(must(file.Seek(0, 0)) == 0 && must(near.ReadFrom(file)) == fileSize)
		}
		check(near.Close() == nil && <-done == sends*fileSize)
		return sends * fileSize / chunk
	},
	"signal": func() int {
		arrived := make(chan os.Signal, 1)
		signal.Notify(arrived, syscall.SIGUSR1)
		for range calls {
			check(syscall.Kill(os.Getpid(), syscall.SIGUSR1) == nil && <-arrived == syscall.SIGUSR1)
		}
		return calls
	},
	"process": func() int {
		for range children {
			check(len(must(exec.Command("/bin/true").Output())) == 0)
		}
		return children
	},
	"tls": func() int {
		near, far := tlsPair()
		go pong(far, far)
		return ping(near, near)
	},
	"tls_bulk": func() int {
		near, far := tlsPair()
		done, data := drain(far), make([]byte, chunk)
		for range chunks {
			must(near.Write(data))
		}
		check(near.Close() == nil && <-done == chunks*chunk)
		return chunks
	},
	"tls_handshake": func() int {
		for range handshakes {
			near, far := tlsPair()
			near.Close()
			far.Close()
		}
		return handshakes
	},
}

func main() {
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "workloads: those of bench/io.c and bench/tls.c")
		os.Exit(2)
	}
	setUp()
	check(os.Args[1] != "file_sync" || file.Sync() == nil)
	start := time.Now()
	count := workloads[os.Args[1]]()
	fmt.Printf("%s %.2f ns\n", os.Args[1], float64(time.Since(start))/float64(count))
}
