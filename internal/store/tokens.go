package store

import (
	"context"
	"time"
)

// Token is a row of the tokens table.
type Token struct {
	Tenant, ID, Hash, Name string
	Scopes                 []string
	Role, Producer         string
	Created, Expires       time.Time
	Revoked                bool
}

const tokenColumns = "tenant, id, hash, name, scopes, role, producer, created, expires, revoked"

// PutToken stores a token. Once it has been stored as revoked, it stays so.
func (s *Store) PutToken(ctx context.Context, t Token) error {
	var revoked uint8
	if t.Revoked {
		revoked = 1
	}
	return s.insert(ctx, "tokens ("+tokenColumns+")", []string{t.Tenant}, []string{t.ID}, []string{t.Hash}, []string{t.Name},
		[][]string{t.Scopes}, []string{t.Role}, []string{t.Producer}, []time.Time{t.Created}, []time.Time{t.Expires}, []uint8{revoked})
}

// Token returns the token with an id, of whichever tenant, or nil.
func (s *Store) Token(ctx context.Context, id string) (*Token, error) {
	tokens, err := s.tokens(ctx, "id = ?", id)
	if len(tokens) == 0 {
		return nil, err
	}
	return &tokens[0], err
}

// Tokens returns a tenant's tokens, oldest first.
func (s *Store) Tokens(ctx context.Context, tenant string) ([]Token, error) {
	return s.tokens(ctx, "tenant = ?", tenant)
}

func (s *Store) tokens(ctx context.Context, where, value string) ([]Token, error) {
	var tokens []Token
	err := s.each(ctx, func(row scanner) error {
		var t Token
		var revoked uint8
		err := row.Scan(&t.Tenant, &t.ID, &t.Hash, &t.Name, &t.Scopes, &t.Role, &t.Producer, &t.Created, &t.Expires, &revoked)
		t.Revoked = revoked != 0
		tokens = append(tokens, t)
		return err
	}, "SELECT "+tokenColumns+" FROM tokens FINAL WHERE "+where+" ORDER BY created, id", value)
	return tokens, err
}
