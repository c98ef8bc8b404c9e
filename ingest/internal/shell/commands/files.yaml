# Programs that read, transform and write files on this machine.
cat: {effect: read, operands: [file], prints: input}
tac|nl|less|more|bat|rev|od|hexdump|strings|column|fold|fmt|expand|paste|join|comm|cmp|zcat|bzcat|xzcat: {effect: read, operands: [file]}
head|tail: {effect: read, operands: [file], flags: {-n|-c|--lines|--bytes: text}}
cut: {effect: read, operands: [file], flags: {-d|-f|-c|-b: text}}
diff: {effect: read, operands: [file], flags: {-U|-I|-x|--exclude: text}}
sort: {effect: read, operands: [file], flags: {-k|-t|-S: text, -o|--output: write, --compress-program: script}}
uniq: {effect: read, operands: [file, write], flags: {-f|-s|-w: text}}
xxd: {effect: read, operands: [file, write], flags: {-l|-s|-c|-g: text}}
base64|base32|basenc|iconv: {effect: read, operands: [file], flags: {-w|-b|-f|-t: text, -o|--output: write, --input: file}}
tr|seq|expr|bc|yes|basename|dirname|cal|uuidgen: {effect: read}
tee: {effect: read, operands: [write], prints: input}
grep|egrep|fgrep|zgrep|rg|ag|ack:
  effect: read
  operands: [text, file]
  flags:
    -e|--regexp|-A|-B|-C|-m|--max-count|--context|--exclude|--exclude-dir: text
    -f|--file: file
    --include: maybefile
    --pre|--pager|--hostname-bin: script
  when: {-e|--regexp|-f|--file: {operands: [file]}}
rg: {flags: {-t|--type|-T|--type-not|-r|--replace|-M|--max-depth: text, -g|--glob|--iglob: maybefile}, when: {--files: {operands: [path]}}}
sed|gsed:
  effect: read
  operands: [sed, file]
  flags: {-e|--expression: sed, -f|--file: program}
  when: {-e|--expression|-f|--file: {operands: [file]}, -i|--in-place: {effect: mutate, last: edit}}
awk|gawk|mawk:
  effect: read
  operands: [awk, file]
  flags: {-F|-v: text, -f|--file|-l|-E: program, -e|--source: awk, -i: name}
  when: {-f|--file|-e|--source: {operands: [file]}}
jq|gojq|yq:
  effect: read
  operands: [jq, file]
  flags: {--indent|-o: text, -f|--from-file: file}
  when: {--arg|--argjson|--slurpfile|--rawfile: {operands: [jq, maybefile]}, -i|--inplace: {effect: mutate, last: edit}}
json.tool: {effect: read, operands: [file, write], flags: {--indent: text}}

ls|eza|exa: {effect: read, operands: [path], prints: names}
stat|file|du|df|wc|realpath|readlink|cloc|tokei|md5|md5sum|shasum|sha1sum|sha256sum|sha512sum|cksum: {effect: read, operands: [path]}
stat: {flags: {-c|-f|--format: text}}
tree: {effect: read, operands: [path], flags: {-L|-I|-P: text, -o: write}}
find:
  effect: read
  syntax: find
  operands: [path]
  flags:
    -name|-iname|-path|-ipath|-regex|-iregex|-type|-maxdepth|-mindepth|-size|-perm|-user|-group: text
    -mtime|-mmin|-atime|-ctime|-newer|-newermt|-printf: text
    -fprint|-fprint0|-fprintf|-fls: write
  when: {-delete: {effect: mutate}}
fd|fdfind: {effect: read, operands: [text, path], flags: {-e|-t|-d|-E: text}, when: {-x|-X|--exec|--exec-batch: {effect: unknown}}}

cp|mv|install|ln: {effect: mutate, operands: [file], last: write, flags: {-t|--target-directory: write, -m: text}}
rm|rmdir|unlink|shred|touch|mkdir|mkfifo|truncate: {effect: mutate, operands: [write], flags: {-m|-s|-t: text}}
chmod|chown|chgrp: {effect: mutate, operands: [path]}
mktemp: {effect: mutate}
patch: {effect: mutate, operands: [edit, file], flags: {-i: file, -p: text}}
apply_patch|applypatch: {effect: mutate, operands: [patch], bare: {stdin: patch}}
tar:
  effect: mutate
  operands: [maybefile]
  flags: {-f|--file: write, -C|--directory: folder, --exclude: text, -I|--to-command|--use-compress-program: script}
  when: {--checkpoint-action|--rsh-command: {effect: unknown}}
tar cf|czf|cvf|czvf|cvzf|cjf|cJf|zcf|zcvf: {effect: mutate, operands: [write, file]}
zip: {effect: mutate, operands: [write, file], flags: {-x|-P: text}}
unzip|gzip|gunzip|bzip2|xz|zstd|split: {effect: mutate, operands: [file], flags: {-o: none}}
openssl base64|enc|rand|dgst|x509|rsa|pkey|req|genrsa|genpkey|version: {effect: read, syntax: single_dash, flags: {-in: file, -out|-keyout: write}}
ssh-keygen: {effect: mutate}

whoami|id|uname|uptime|nproc|arch|sw_vers|free|ps|pgrep|top|lsof|netstat|ss|locale|groups|who|lscpu|getconf: {effect: read}
date: {effect: read, flags: {-d|--date|-r: text, -f|--file: file}, when: {-s|--set: {effect: mutate}}}
hostname: {effect: mutate, bare: {effect: read}}
kill|pkill|killall|pbcopy: {effect: mutate}
pbpaste: {effect: read, trust_class: unknown}
systemctl|launchctl status|list|list-units|is-active|print: {effect: read}
crontab: {when: {-l: {effect: read}}}
security find-generic-password|find-internet-password|dump-keychain: {effect: read, data_class: secret}
gpg: {when: {-d|--decrypt|--export-secret-keys: {effect: read, data_class: secret}}}
