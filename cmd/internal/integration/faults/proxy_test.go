package faults

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy stands between Backtrail and ClickHouse, and fails a chosen insert.
type proxy struct {
	net.Listener
	target string
	// down cuts every connection, as in an outage.
	down atomic.Bool
	// traps holds a *trap by table.
	traps sync.Map
}

// trap fails the next insert into a table, and is closed once it has.
type trap struct {
	// saved lets ClickHouse finish the insert, and loses only its reply.
	saved  bool
	sprung chan struct{}
}

func newProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{Listener: listener, target: target}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

// An insert is a query, the server's header, the rows, and then the server's end-of-stream byte.
const (
	passing = iota
	awaitingHeader
	awaitingRows
	muted

	endOfStream = 5
)

func (p *proxy) relay(client net.Conn) {
	defer client.Close()
	if p.down.Load() {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()

	var mu sync.Mutex
	var caught *trap
	phase := passing
	go pump(server, client, &mu, func(chunk []byte) (forward, goOn bool) {
		if phase == awaitingHeader {
			phase = awaitingRows
		}
		if phase == muted && chunk[len(chunk)-1] == endOfStream {
			close(caught.sprung)
			return false, false
		}
		return phase != muted, true
	})
	pump(client, server, &mu, func(chunk []byte) (forward, goOn bool) {
		if set := p.spring(chunk); set != nil {
			if caught, phase = set, awaitingHeader; !set.saved {
				close(set.sprung)
				return false, false
			}
		} else if phase == awaitingRows {
			phase = muted
		}
		// An outage spares a login that has begun: the embedded engine exits on half of one.
		return true, !p.down.Load() || !bytes.Contains(chunk, []byte("SELECT")) && !bytes.Contains(chunk, []byte("INSERT"))
	})
}

// spring takes the trap that a query walks into, if there is one.
func (p *proxy) spring(chunk []byte) *trap {
	_, rest, _ := bytes.Cut(chunk, []byte("INSERT INTO "))
	table, _, _ := bytes.Cut(rest, []byte(" "))
	set, _ := p.traps.LoadAndDelete(string(table))
	caught, _ := set.(*trap)
	return caught
}

// pump copies until either side ends, or look says so.
func pump(from, to net.Conn, mu *sync.Mutex, look func(chunk []byte) (forward, goOn bool)) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		mu.Lock()
		forward, goOn := look(buffer[:n])
		mu.Unlock()
		if !goOn {
			return
		}
		if !forward {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
