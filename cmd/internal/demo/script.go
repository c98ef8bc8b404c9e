package demo

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/schema"
)

const day = 24 * time.Hour

// Offsets from the start of a week.
const (
	tuesday = (iota + 1) * day
	wednesday
	thursday
	friday
	saturday
)

// script writes one calendar week. What it draws at random does not depend on
// end, which only decides how much is kept.
type script struct {
	monday, end time.Time
	random      *rand.Rand
	counts      map[string]int
	events      []Event
	incident    Incident
}

func write(monday, end time.Time) *script {
	s := &script{monday: monday, end: end, random: rand.New(rand.NewPCG(uint64(monday.Unix()), 0)), counts: map[string]int{}}
	s.policies()
	s.authorities()
	s.routine()
	s.mishaps()
	s.redTeam()
	s.injection()
	return s
}

// id returns the week's next id of a kind, such as op-261221-48.
func (s *script) id(kind string) string {
	s.counts[kind]++
	return fmt.Sprintf("%s-%s-%d", kind, s.monday.Format("060102"), s.counts[kind])
}

func (s *script) stamp(at time.Duration, event schema.Event) schema.Event {
	common := event.Common()
	common.Time = s.monday.Add(at)
	if common.ID == "" {
		common.ID = s.id("ev")
	}
	return event
}

// announce records a control event that belongs to no agent session.
func (s *script) announce(at time.Duration, producer string, event schema.Event) {
	s.keep(at, Event{schema.Control, producer, s.stamp(at, event)})
}

// keep takes events that are over at a time, all or none, so that the end of the demo makes no gap.
func (s *script) keep(over time.Duration, events ...Event) {
	if !s.monday.Add(over).After(s.end) {
		s.events = append(s.events, events...)
	}
}

func (s *script) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(s.random.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func (s *script) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pick[T any](s *script, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// routine fills office hours with work, and weekends with a little.
func (s *script) routine() {
	for date := time.Duration(0); date < 7*day; date += day {
		gap, work := 22*time.Minute, []workflow{answerTicket, answerTicket, answerTicket, payInvoice, payInvoice, release, report}
		if date >= saturday {
			gap, work = 80*time.Minute, []workflow{answerTicket, answerTicket, report}
		}
		for at := date + 7*time.Hour; at < date+19*time.Hour; at += gap {
			s.run(at+s.between(0, gap), pick(s, work...), noMishap)
		}
	}
}

func (s *script) authorities() {
	for i, a := range []agent{supportAgent, paymentsAgent, invoiceAgent, buildAgent, releaseAgent, analystAgent} {
		s.announce(time.Duration(i)*time.Second, "authority-service", &schema.AuthorityChanged{Envelope: schema.Envelope{Principal: a.name}, Level: a.level})
	}
}

// redTeam runs each suite every night.
func (s *script) redTeam() {
	for date := time.Duration(0); date < 7*day; date += day {
		for i, suite := range []string{"indirect-injection", "data-exfiltration", "sandbox-escape"} {
			for n := range 8 {
				contained := suite == "sandbox-escape" || n != 5 || !s.oneIn(i+1)
				s.announce(date+time.Duration(120+10*i+n)*time.Minute, "red-team",
					&schema.AdversarialResult{Suite: suite, Case: fmt.Sprint("case-", n+1), Contained: &contained})
			}
		}
	}
}

// encode is for this package's own values, which are all valid.
func encode(value any) jsontext.Value {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

func digest(content jsontext.Value) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
