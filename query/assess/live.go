package assess

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const (
	// A session is costly, and kept in memory, if it has more than shortSession events or took slowSession to judge.
	shortSession = 200
	slowSession  = 250 * time.Millisecond
	// liveBytes is the default of [Options.LiveBytes].
	liveBytes = 256 << 20
	// A short session with an event among a step's lastPositions is probably going on. Those have
	// a room of their own, of one part in shortShare more, so that they push out no long one.
	lastPositions = 1000
	shortShare    = 6
)

// liveSession is the replay of a unit, which later steps go on with.
type liveSession struct {
	key      schema.Key
	replayer *replay.Replayer
	source   *budgeted
	// horizon is the latest time of anything that it has read but the changes of authority.
	horizon time.Time
	// events counts its own records. ownBytes and otherBytes estimate the memory of those, and of other sessions' nodes.
	events, ownBytes, otherBytes int
	// last is the position of the last of its own records, and costly whether it is long or slow.
	last   uint64
	costly bool
}

func (s *liveSession) bytes() int { return s.ownBytes + s.otherBytes }

// weigh estimates the memory of a record and of all that replay makes of it.
func weigh(record *schema.Record) int { return 2500 + 15*len(record.Raw) }

// liveSessions holds those that were judged last. It is safe for concurrent use.
type liveSessions struct {
	mu sync.Mutex
	// rooms has one for the costly sessions, and one for the others.
	rooms map[bool]*room
	// tenants has those with sessions, and the step after which their sessions are true.
	tenants map[string]*liveTenant
}

type room struct {
	*simplelru.LRU[liveName, *liveSession]
	bytes, most int
}

// liveName is a unit's tenant and hashed key.
type liveName struct {
	tenant string
	unit   uint64
}

type liveTenant struct {
	pool     *store.Pool
	reached  uint64
	sessions int
}

func newLiveSessions(mostBytes int) *liveSessions {
	l := &liveSessions{rooms: map[bool]*room{true: {most: mostBytes}, false: {most: mostBytes / shortShare}}, tenants: map[string]*liveTenant{}}
	for _, r := range l.rooms {
		// Only a size below one fails.
		r.LRU, _ = simplelru.NewLRU(math.MaxInt, func(name liveName, s *liveSession) {
			r.bytes -= s.bytes()
			if l.tenants[name.tenant].sessions--; l.tenants[name.tenant].sessions == 0 {
				delete(l.tenants, name.tenant)
			}
		})
	}
	return l
}

// resume drops a tenant's sessions, unless a step that starts after some positions follows their last.
func (l *liveSessions) resume(tenant string, pool *store.Pool, after uint64) {
	l.mu.Lock()
	known := l.tenants[tenant]
	follows := known == nil || known.pool == pool && known.reached == after
	l.mu.Unlock()
	if !follows {
		l.drop(tenant)
	}
}

func (l *liveSessions) drop(tenant string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.rooms {
		for _, name := range r.Keys() {
			if name.tenant == tenant {
				r.Remove(name)
			}
		}
	}
}

// take removes and returns a session, or nil. A step that fails thus leaves none that is ahead of the store.
func (l *liveSessions) take(tenant string, unit uint64) *liveSession {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.rooms {
		if s, held := r.Peek(liveName{tenant, unit}); held {
			r.Remove(liveName{tenant, unit})
			return s
		}
	}
	return nil
}

// keep notes a step that is stored, and adds the sessions that it has judged, by hashed key.
func (l *liveSessions) keep(tenant string, pool *store.Pool, reached uint64, judged map[uint64]*liveSession) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tenants[tenant] == nil {
		if len(judged) == 0 {
			return
		}
		l.tenants[tenant] = &liveTenant{}
	}
	known := l.tenants[tenant]
	known.pool, known.reached, known.sessions = pool, reached, known.sessions+len(judged)
	for unit, s := range judged {
		l.rooms[s.costly].Add(liveName{tenant, unit}, s)
		l.rooms[s.costly].bytes += s.bytes()
	}
	for _, r := range l.rooms {
		for r.bytes > r.most && r.Len() > 1 {
			r.RemoveOldest()
		}
	}
}

// keepLive has a session that has just been judged stay in memory, if it is worth that and the step has room.
func (s *step) keepLive(session *liveSession, took time.Duration) {
	session.costly = session.costly || session.events > s.short || took > slowSession
	goesOn := session.key.Kind == schema.BySession && session.last+s.recent >= s.view.Size()
	if s.kept != nil && (session.costly || goesOn) && s.keptBytes[session.costly] < s.live.rooms[session.costly].most {
		s.kept[s.view.HashKey(session.key)] = session
		s.keptBytes[session.costly] += session.bytes()
	}
}
