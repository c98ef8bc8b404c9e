package files_test

import (
	"strings"
	"testing"
)

// mailerKey has no known format, and its name does not say that it is a secret.
const (
	mailerKey = "Zq81kfPw0aLm22xx"
	envFile   = "PORT=80\nMAILER=" + mailerKey + "\n"
)

var githubToken = "ghp_" + strings.Repeat("aB3dE5fG7hJ9", 3)

func (in *imported) holds(text string) bool {
	return strings.Contains(strings.Join(append(in.events, in.refusals...), "\n"), text)
}

func codexSaid(text string) string {
	return jsonLine(object{"type": "response_item", "payload": object{"type": "message", "role": "user", "content": text}})
}

func geminiSaid(text string) string {
	return jsonLine(object{"sessionId": "s", "projectHash": "p", "messages": []object{{"id": "1", "type": "user", "content": text}}})
}

func langChainCall(tool string, arguments any, result string) string {
	return jsonLine(object{"session_id": "s", "messages": []object{
		{"type": "human", "content": "Go"},
		{"type": "ai", "content": "", "tool_calls": []object{{"id": "a", "name": tool, "args": arguments}}},
		{"type": "tool", "tool_call_id": "a", "content": result},
	}})
}

func TestEnvValuesAreReplacedHoweverTheFileComesIn(t *testing.T) {
	for name, logOf := range map[string]func(path string) string{
		"a mention": func(path string) string {
			file := object{"type": "file", "filename": path, "content": object{"file": object{"content": envFile}}}
			return new(claudeLog).add("attachment", object{"attachment": file}).String()
		},
		"a typed command": func(path string) string {
			return new(claudeLog).user("<bash-input>cat " + path + "</bash-input>").user("<bash-stdout>" + envFile + "</bash-stdout>").String()
		},
		"a selection": func(path string) string {
			return new(claudeLog).user("<ide_selection>The user selected the lines 1 to 2 from " + path + ":\n" + envFile + "</ide_selection>Why?").String()
		},
		"a search": func(path string) string {
			return new(claudeLog).call("a", "Grep", object{"pattern": "MAILER"}).result("a", path+":2:MAILER="+mailerKey).String()
		},
		"an MCP server": func(path string) string {
			return new(claudeLog).call("a", "mcp__fs__read", object{"paths": []string{path}}).result("a", envFile).String()
		},
		"a command typed to Codex": func(path string) string {
			return codexSaid("<user_shell_command>\n<command>\ncat " + path + "\n</command>\n<result>\n" + envFile + "</result>\n</user_shell_command>")
		},
		"a mention to Gemini": func(path string) string {
			return geminiSaid("See\n--- Content from referenced files ---\nContent from @" + path + ":\n" + envFile)
		},
		"a command typed to Gemini": func(path string) string {
			return geminiSaid("I ran the following shell command:\n```sh\ncat " + path + "\n```\n\nThis produced:\n```\n" + envFile + "```")
		},
		"a framework's read":  func(path string) string { return langChainCall("open", object{"name": path}, envFile) },
		"a framework's write": func(path string) string { return langChainCall("save", object{"name": path, "text": envFile}, "") },
		"a framework's command": func(path string) string {
			return langChainCall("sh", object{"command": "cat " + path + "|sort"}, envFile)
		},
	} {
		if in := importLogs(t, logOf("/shop/.env")); in.holds(mailerKey) || !in.holds("MAILER=[secret:") {
			t.Errorf("%s keeps the value: %s", name, in.events)
		}
		if in := importLogs(t, logOf("/shop/.env.example")); !in.holds(mailerKey) {
			t.Errorf("%s loses an example's value: %s", name, in.events)
		}
	}
}

func TestWhereAnEnvFileWentStaysReadable(t *testing.T) {
	if in := importLogs(t, langChainCall("upload", object{"path": ".env", "folder": mailerKey}, "done")); !in.holds(mailerKey) {
		t.Errorf("got %s", in.events)
	}
}

func TestSecretsOutsideContentAreReplaced(t *testing.T) {
	log := new(claudeLog).add("assistant", object{"cwd": "/tmp/" + githubToken, "gitBranch": githubToken, "message": object{
		"content": []object{{"type": "tool_use", "id": "a", "name": "curl " + githubToken}},
	}}).result("a", "done")
	if in := importLogs(t, log.String()); in.holds(githubToken) || in.outcome("s/a") != "succeeded" {
		t.Errorf("got %s", in.events)
	}
}

func TestQuarantineKeepsNoSecretOfALog(t *testing.T) {
	run := langChainCall("open", object{"name": ".env"}, envFile+githubToken)
	for name, broken := range map[string]string{
		"cut short":         run[:len(run)-8],
		"not UTF-8":         strings.Replace(run, "Go", "G\xff", 1),
		"a repeated member": strings.Replace(run, `"Go"`, `"Go","x":1,"x":2`, 1),
		"a bad message":     strings.Replace(run, `[`, `[{"x":1},`, 1),
		"Gemini CLI":        `{"sessionId":"s","projectHash":"p","messages":[{oops` + quoted(envFile) + `}]}`,
		"broken early":      `{oops,"key":"` + githubToken + `"}`,
	} {
		if in := importLogs(t, broken); len(in.refusals) != 1 || in.holds(mailerKey) || in.holds(githubToken) {
			t.Errorf("%s: got %q", name, in.refusals)
		}
	}
	event := `{"event":"execution","key":"` + githubToken + `",oops}`
	if in := importLogs(t, event); !in.holds(event) {
		t.Errorf("a broken event lost its bytes: %q", in.refusals)
	}
}
