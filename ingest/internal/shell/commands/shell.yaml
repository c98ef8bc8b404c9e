# The shell's own commands, and the programs that run other programs.
echo: {effect: read, prints: text}
printf: {effect: read, prints: text, flags: {-v: assign}}
"true|false|:|exit|return|break|continue|shift|wait|sleep|pwd|popd|dirs|jobs|unset|getopts|ulimit|umask|shopt": {effect: read}
"test|[": {effect: read, operands: [credential]}
"type|which|whereis|hash|clear|tput|deactivate": {effect: read}
set: {effect: read, flags: {-o: text}, when: {-e|-u|-x|-a|-o|-f|-v: {effect: read}}, bare: {data_class: secret}}
cd|pushd: {effect: read, operands: [folder]}
read|mapfile|readarray: {effect: read, operands: [assign], flags: {-p|-d|-n|-u: text, -a: assign}}
source|.: {effect: read, operands: [source, text], known: ["*/bin/activate", "*/.cargo/env", "*/nvm.sh", "~/.bashrc", "~/.zshrc", "~/.profile"]}
eval: {effect: read, operands: [line]}
trap: {effect: read, operands: [script]}
history: {effect: read, data_class: secret}
printenv: {effect: read, operands: [variable], bare: {data_class: secret}}
env:
  effect: read
  operands: [command]
  flags: {-u|--unset: text, -C|--chdir: folder, -S|--split-string: script}
  bare: {data_class: secret}

sh|bash|zsh|dash|ksh|ash:
  effect: read
  operands: [program]
  flags: {-o|-O: text, --rcfile|--init-file: source}
  when: {-c: {operands: [script]}, -s: {operands: [text], stdin: script}, -n: {operands: [file]}}
  bare: {stdin: script}
command: {effect: read, operands: [command], when: {-v|-V: {operands: [text]}}}
builtin|exec|setsid|busybox|caffeinate|unbuffer|chronic: {effect: read, operands: [command]}
nohup: {effect: mutate, operands: [command]}
time: {effect: read, operands: [command], flags: {-f|--format: text, -o|--output: write}}
nice|ionice|stdbuf: {effect: read, operands: [command], flags: {-n|-c|-i|-o|-e: text}}
timeout|gtimeout: {effect: read, operands: [text, command], flags: {-s|--signal|-k|--kill-after: text}}
flock: {effect: mutate, operands: [path, command], flags: {-w|--timeout: text, -c|--command: script}}
watch: {effect: read, operands: [line], flags: {-n|--interval: text}}
sudo|doas:
  effect: mutate
  operands: [command]
  flags: {-u|--user|-g|--group|-p|--prompt: text, -D|--chdir: folder}
  bare: {effect: unknown}
su: {effect: mutate, flags: {-c|--command: script}, stdin: script}
xargs:
  effect: read
  syntax: xargs
  operands: [command]
  flags: {-I|-J|-n|-P|-L|-d|-s|-E|-a|--arg-file|--max-args|--max-procs|--delimiter: text}

# Code in these languages is not parsed.
python|python2|python3|python3.*:
  effect: read
  operands: [program]
  flags: {-c: code, -W|-X: text}
  when: {-m: {operands: [command]}, -c: {operands: [maybefile]}, -V: {effect: read}}
  bare: {stdin: code}
node|nodejs|tsx|ts-node:
  effect: read
  operands: [program]
  flags: {-e|--eval|-p|--print: code, -r|--require|--import: name, --env-file: source}
  when: {-v: {effect: read}, -e|--eval|-p|--print: {operands: [maybefile]}, --check: {operands: [file]}, --test: {effect: mutate, operands: [path]}}
  bare: {stdin: code}
ruby|perl|osascript|lua|Rscript:
  effect: read
  operands: [program]
  flags: {-e|-E: code, -r|-I|-M: text}
  when: {-e|-E: {operands: [maybefile]}}
  bare: {stdin: code}
php: {effect: read, operands: [program], flags: {-r: code}, when: {-l: {operands: [file]}}, bare: {stdin: code}}
pwsh|powershell|cmd: {effect: unknown, operands: [code]}
