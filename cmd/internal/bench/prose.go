package bench

import "math/rand/v2"

// prose makes text of invented words that are as unevenly common as real ones,
// so that it compresses no better than English.
type prose struct {
	random *rand.Rand
	// draws holds each word as often as it should be drawn.
	draws []string
}

func newProse(random *rand.Rand) *prose {
	const vocabulary, consonants, vowels = 20_000, "bcdfghlmnprstvw", "aeiou"
	words := make([]string, vocabulary)
	for rank := range words {
		var word []byte
		for size := rank + 1; size > 0; size /= 24 {
			word = append(word, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
		words[rank] = string(word) + consonants[rank%len(consonants):][:1]
	}
	p := &prose{random: random, draws: make([]string, 1<<18)}
	ranks := rand.NewZipf(random, 1.05, 2, vocabulary-1)
	for i := range p.draws {
		p.draws[i] = words[ranks.Uint64()]
	}
	return p
}

// text returns words of about so many bytes, give or take half.
func (p *prose) text(bytes int) []byte {
	text := make([]byte, 0, bytes/2+p.random.IntN(bytes)+16)
	for len(text)+16 < cap(text) {
		text = append(append(text, p.draws[p.random.IntN(len(p.draws))]...), ' ')
	}
	return text
}
