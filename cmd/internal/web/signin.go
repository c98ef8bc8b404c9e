package web

import (
	"net"
	"net/http"
	"regexp"
	"strings"
)

// SignInLink returns an address that signs in with a token, and goes on to the overview.
func SignInLink(server, token string) string { return server + link("/signin", "token", token) }

// localPath matches the address of a page, and so keeps a redirect on this site.
var localPath = regexp.MustCompile(`^/[a-z]*(?:\?[!-~]*)?$`)

// cookieName has the port, since a browser shares cookies among the ports of a host.
func cookieName(r *http.Request) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil {
		return "backtrail-" + port
	}
	return "backtrail"
}

func credentialsOf(r *http.Request) (tenant, token string) {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		tenant, token, _ = strings.Cut(cookie.Value, ":")
	}
	return tenant, token
}

// setCookie keeps a value until the browser closes, or removes it if it is empty.
func setCookie(w http.ResponseWriter, r *http.Request, value string) {
	cookie := &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// offerSignIn takes a token from the address only if the visitor opened it
// themselves, so that another site cannot put them in a tenant of its choosing.
func (s *site) offerSignIn(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("token") != "" && r.Header.Get("Sec-Fetch-Site") == "none" {
		s.signIn(w, r)
		return
	}
	render(w, "signin", frame{Title: "Sign in", Query: r.URL.Query(), Data: r.FormValue("next")})
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
	token, next := strings.TrimSpace(r.FormValue("token")), r.FormValue("next")
	tenant, err := s.tenantOf(r, token)
	if err != nil {
		render(w, "signin", frame{Title: "Sign in", Problem: problemOf(err), Data: next})
		return
	}
	if !localPath.MatchString(next) {
		next = "/"
	}
	setCookie(w, r, tenant+":"+token)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *site) tenantOf(r *http.Request, token string) (string, error) {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", problem(http.StatusUnauthorized, "that is not a token: paste all of it, and nothing else")
	}
	v, err := s.connect("", token)
	if err != nil {
		return "", err
	}
	status, err := v.Status(r.Context())
	if err != nil {
		return "", err
	}
	return status.Tenant, nil
}

func signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "")
	http.Redirect(w, r, "/signin", http.StatusSeeOther)
}
