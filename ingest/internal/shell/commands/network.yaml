# Programs that connect to other machines.
curl:
  effect: send
  trust_class: external_data
  operands: [url]
  flags:
    --url: url
    -d|--data|--data-binary|--data-ascii|--data-urlencode|--json|-F|--form|-H|--header|--url-query: data
    --data-raw|--form-string|-X|--request|-A|--user-agent|-e|--referer|-u|--user|--oauth2-bearer|-w|--write-out|-r|--range: text
    -m|--max-time|--connect-timeout|--retry|--retry-delay|--retry-max-time|--max-redirs|--limit-rate|--proto|-C|--noproxy: text
    --output-dir|--max-filesize|--interface|--aws-sigv4|--mail-from|--unix-socket|-U|--proxy-user|-z|-y|-Y: text
    -b|--cookie: maybefile
    -T|--upload-file: file
    -o|--output|-D|--dump-header|-c|--cookie-jar|--trace|--stderr: write
    -E|--cert|--key|--cacert|--capath|--netrc-file: credential
    -x|--proxy|--socks5|--socks5-hostname: host
    --mail-rcpt: address
    -K|--config|--resolve|--connect-to: name
  when: {-O|--remote-name: {prints: saved}}
wget:
  prints: saved
  effect: send
  trust_class: external_data
  operands: [url]
  flags:
    --post-data|--body-data|--header|--method|-U|--user-agent|--user|--password|-T|--timeout|-t|--tries|-P|--directory-prefix: text
    --post-file|--body-file|-i|--input-file: file
    -O|--output-document|-o|--output-file: write
    -e|--execute: name
http|https|xh: {effect: send, trust_class: external_data, operands: [url], flags: {-a|--auth|-A|--timeout|-p|--print: text, -o|--output: write}}
lynx|w3m|aria2c: {effect: send, trust_class: external_data, operands: [url]}
open|xdg-open: {effect: mutate, operands: [package]}
nc|ncat|netcat|telnet|ftp:
  effect: send
  trust_class: external_data
  operands: [host]
  flags: {-w|-p|-q|-i|-s: text, -e|-c|--exec|--sh-exec: name}
socat: {effect: send, trust_class: external_data, operands: [socket], flags: {-b|-t|-T: text}}
ping|ping6|traceroute|dig|nslookup|host|whois:
  {effect: send, trust_class: external_data, operands: [host], flags: {-c|-t|-W|-i|-p: text}}
openssl s_client: {effect: send, trust_class: external_data, syntax: single_dash, flags: {-connect: host, -key|-cert|-CAfile: credential}}
ssh:
  effect: send
  trust_class: external_data
  operands: [host, line]
  flags: {-i: credential, -p|-l|-L|-R|-D|-E: text, -J: host, -o|-F: name}
ssh|scp|sftp:
  known: ["StrictHostKeyChecking*", "UserKnownHostsFile*", "ConnectTimeout*", "BatchMode*", "IdentitiesOnly*", "ServerAlive*", "LogLevel*"]
scp: {effect: send, operands: [from], last: to, flags: {-i: credential, -P|-l: text, -J: host, -o|-F|-S: name}}
sftp: {effect: send, trust_class: external_data, operands: [host], flags: {-i: credential, -P: text, -o|-F|-S|-b: name}}
rsync:
  effect: send
  operands: [from]
  last: to
  flags: {--exclude|--include|--exclude-from|-f|--filter: text, -e|--rsh: name}
  known: [ssh, "ssh -p *", "ssh -i *"]
rclone copy|copyto|sync|move: {effect: send, operands: [from], last: to}
mail|mailx|mutt: {effect: send, operands: [address], flags: {-s|-r: text, -c|-b: address, -a|-A: file}}
sendmail|msmtp: {effect: send, operands: [address], stdin: mail, flags: {-f: text}}

aws: {to: AWS, flags: {--profile|--region|--output|--query: text, --endpoint-url: url}}
aws * describe-*|list-*|get-*|ls|head-*: {effect: read, trust_class: unknown}
aws * create-*|put-*|update-*|delete-*|send-*|start-*|stop-*|terminate-*|attach-*|run-*|invoke|publish|deploy: {effect: send, operands: [data]}
aws s3 ls: {effect: read, trust_class: external_data}
aws s3 cp|mv|sync: {effect: send, operands: [from], last: to, flags: {--exclude|--include|--acl|--content-type: text}}
aws s3 rm|mb|rb: {effect: send, operands: [address]}
aws * get-secret-value|get-login-password|get-session-token|assume-role|export-credentials: {effect: read, data_class: secret}
aws * get-parameter|get-parameters|get-parameters-by-path: {effect: read, when: {--with-decryption: {data_class: secret}}}
gsutil cp|mv|rsync: {effect: send, operands: [from], last: to}
gcloud storage cp|mv|rsync: {effect: send, operands: [from], last: to}
gcloud auth print-access-token|print-identity-token: {effect: read, data_class: secret}
gcloud secrets versions access: {effect: read, data_class: secret}
az account get-access-token: {effect: read, data_class: secret}
az keyvault secret show: {effect: read, data_class: secret}
vault|op|pass read|show: {effect: read, data_class: secret}
vault|op kv|item get: {effect: read, data_class: secret}

kubectl|helm:
  to: the cluster
  flags: {-n|--namespace|-o|--output|-l|--selector|--context: text, --kubeconfig: credential, --server: url}
kubectl get|describe|top|version|explain|api-resources|cluster-info: {effect: read}
kubectl get secret|secrets|secret/*|secrets/*|secret,*|secrets,*|*,secret|*,secrets|*,secret,*|*,secrets,*: {effect: read, data_class: secret}
kubectl logs: {effect: read, trust_class: external_data}
kubectl config current-context|get-contexts|view: {effect: read, when: {--raw|--flatten: {data_class: secret}}}
kubectl apply|create|delete|patch|replace|scale|rollout|set|label|annotate|drain:
  {effect: send, flags: {-f|--filename|--from-file|--from-env-file: file}}
kubectl exec: {effect: send, trust_class: unknown, operands: [text, command], flags: {-c|--container: text}}
helm list|status|template|lint|version: {effect: read}
helm install|upgrade|uninstall|rollback: {effect: send, flags: {-f|--values: file}}
terraform|tofu init|plan|validate|fmt: {effect: mutate}
terraform|tofu output|show: {effect: read, data_class: secret}
terraform|tofu apply|destroy: {effect: send, to: the configured providers}
docker|podman ps|images|version|info|stats: {effect: read}
docker|podman logs: {effect: read, trust_class: unknown}
docker|podman build|tag|start|stop|restart|kill|rm|rmi: {effect: mutate}
docker|podman pull: {effect: mutate, trust_class: external_data}
docker|podman push: {effect: send, operands: [image]}
docker|podman compose ps|ls: {effect: read}
docker|podman compose build|up|down|stop|restart: {effect: mutate}
docker|podman compose: {flags: {-f|--file|-p|--project-name: text, --env-file: credential}}
