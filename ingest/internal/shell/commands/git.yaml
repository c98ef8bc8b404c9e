# Git, and the command lines of GitHub and GitLab.
git:
  syntax: leading_flags
  flags: {-C: folder, -c|--config-env: name, --git-dir|--work-tree: text, --exec-path: name}
  # Other settings can name a program to run.
  known: ["user.*", "color.*", "advice.*", "init.*", "commit.gpgsign=*", "core.quotepath=*", "core.pager=cat", "core.editor=true"]
git status|rev-parse|rev-list|merge-base|ls-files|ls-tree|describe|shortlog|show-ref|for-each-ref|name-rev|cherry: {effect: read}
git check-ignore|check-attr|count-objects|fsck|version|help|show-branch|range-diff|verify-commit|var: {effect: read}
git log|show|diff|blame|cat-file|diff-tree|diff-index|diff-files|whatchanged:
  effect: read
  operands: [maybefile]
  flags: {-S|-G|-n|--grep|--author|--since|--until: text, --output: write}
git grep: {effect: read, operands: [text, maybefile], when: {-O|--open-files-in-pager: {effect: unknown}}}
git add|stage: {effect: mutate, operands: [stage]}
git commit: {effect: mutate, operands: [stage], flags: {-m|--message|-c|-C|--author: text, -F|--file: stage}}
git checkout|switch|restore|reset|merge|cherry-pick|revert|rm|mv|clean|init|apply|am|gc|prune|repack|notes|maintenance: {effect: mutate}
git stash|worktree|bisect|sparse-checkout|update-ref|update-index|read-tree|write-tree|commit-tree|hash-object: {effect: mutate}
git format-patch|symbolic-ref|pack-refs|mktree: {effect: mutate}
git bisect run: {effect: mutate, operands: [command]}
git stash|worktree|notes list|show: {effect: read}
git rebase: {effect: mutate, flags: {-x|--exec: script}}
git reflog: {effect: read}
git reflog expire|delete|drop: {effect: mutate}
git branch|tag:
  effect: mutate
  flags: {--contains|--merged|--no-merged|--points-at|--sort|--format: text}
  when: {-l|--list: {effect: read}, -d|-D|-u|--set-upstream-to|--unset-upstream: {effect: mutate}}
  bare: {effect: read}
git config: {effect: mutate, operands: [text, link], when: {--get|--get-all|--get-regexp|-l|--list: {effect: read}}}
git config get|list: {effect: read}
git remote: {effect: mutate, bare: {effect: read}}
git remote get-url: {effect: read}
git remote show: {effect: read, trust_class: external_data, operands: [remote]}
git remote update: {effect: mutate, trust_class: external_data}
git remote add|set-url: {effect: mutate, operands: [text, link]}
git credential fill: {effect: read, data_class: secret}
git push:
  effect: send
  to: the branch's remote
  operands: [remote, text]
  flags: {--repo: remote, -o|--push-option: text, --receive-pack|--exec: script}
git fetch|pull|clone|ls-remote:
  effect: mutate
  trust_class: external_data
  operands: [remote, text]
  flags: {--depth|-b|--branch|-o|--origin|-j|--filter: text, --upload-pack: script}
git clone: {prints: saved, flags: {-u: script, -c|--config: name}}
git ls-remote: {effect: read}
git submodule: {effect: mutate, trust_class: external_data, operands: [package]}
git submodule status: {effect: read}
git submodule foreach: {effect: read, operands: [line]}
git send-email: {effect: send, operands: [file], flags: {--to|--cc|--bcc: address}}

gh: {to: the GitHub repository}
glab: {to: the GitLab project}
gh|glab:
  flags: {-R|--repo: address, -t|--title|-b|--body|-q|--jq|--json|--template: text, -F|--body-file|--notes-file: file}
gh|glab issue|pr|mr|run|ci|repo|release|workflow|gist|label|project view|list|status|diff|checks|watch|trace:
  {effect: read, trust_class: external_data}
gh search|status: {effect: read, trust_class: external_data}
gh|glab pr|mr|run|repo|release|gist checkout|download|clone: {effect: mutate, trust_class: external_data}
gh|glab issue|pr|mr create|comment|note|edit|update|close|reopen|merge|review|approve|ready|delete|lock|transfer:
  {effect: send, operands: [link]}
gh run|workflow|label|project run|rerun|cancel|enable|disable|create|edit|delete: {effect: send}
gh repo create|fork|edit|delete|sync|rename|archive: {effect: send, operands: [address], flags: {-d|--description|-s|--source|-r|--remote: text}}
gh release create|upload|edit|delete: {effect: send, operands: [text, file], flags: {-n|--notes|--target: text}}
gh gist create|edit: {effect: send, host: gist.github.com, operands: [file], flags: {-d|--desc|-f|--filename: text, -a|--add: file}}
gh secret|variable set|delete: {effect: send, flags: {-f|--env-file: file}}
gh secret|variable list: {effect: read}
gh|glab auth status: {effect: read, flags: {-t: none}, when: {-t|--show-token: {data_class: secret}}}
gh auth token: {effect: read, data_class: secret}
gh|glab api:
  effect: read
  syntax: github_api
  trust_class: external_data
  flags: {-X|--method|-H|--header|-f|--raw-field|--cache: text, -F|--field: data, --input: file, --hostname: host}
