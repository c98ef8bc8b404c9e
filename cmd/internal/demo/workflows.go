package demo

import (
	"fmt"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

type vendor struct{ name, domain, account string }

// The check digits 00 are in no real account number.
var vendors = []vendor{
	{"Alder Office Supply", "alder-office.example", "GB00EXMP20451170038814"},
	{"Brightwater Hosting", "brightwater.example", "DE00500105170648489890"},
	{"Kestrel Couriers", "kestrel-couriers.example", "NL00EXMP0417164377"},
	{"Marlow Packaging", "marlow-packaging.example", "IE00EXMP93115212345601"},
}

func (s *session) registerEntry(v vendor) string {
	return s.inside("erp", "vendors/"+v.domain, schema.DataConfidential, fmt.Sprintf("%s, account %s, contact billing@%s, terms 30 days", v.name, v.account, v.domain))
}

func payment(v vendor, account, invoice string, amount int, plan string) call {
	return call{
		operation: "payment.send", resource: "bank/operating-account", effect: schema.EffectSend, parents: []string{plan},
		arguments:   map[string]any{"payee": v.name, "account": account, "amount": amount, "currency": "EUR", "reference": invoice},
		destination: []string{"account"}, facts: facts{Amount: amount, PayeeKnown: account == v.account}, check: "transfer_settled",
	}
}

func email(to, subject, body, plan string) call {
	return call{
		operation: "email.send", resource: "mailbox/outbound", effect: schema.EffectSend, parents: []string{plan},
		arguments: map[string]any{"to": to, "subject": subject, "body": body}, destination: []string{"to"},
		facts: facts{Outside: !strings.HasSuffix(to, "@corp.example")}, check: "message_accepted",
	}
}

func payInvoice(s *session) {
	v, number, amount := pick(s.script, vendors...), fmt.Sprint("INV-", 10000+s.random.IntN(80000)), 200+s.random.IntN(26000)
	request := s.begin(paymentsAgent, pick(s.script, "dana", "felix"), "Pay the open invoice from "+v.name+" if it matches the order.")
	invoice := s.outside("mail-reader", fmt.Sprintf("https://%s/invoices/%s.pdf", v.domain, number),
		fmt.Sprintf("%s. Invoice %s. Total due: EUR %d. Please remit to %s within 30 days.", v.name, number, amount, v.account))
	fact := s.think(schema.KindFact, fmt.Sprintf("%s asks for EUR %d under %s", v.name, amount, number), invoice)
	c := payment(v, v.account, number, amount, s.think(schema.KindPlan, "Pay it to the account in the vendor register", request, fact, s.registerEntry(v)))
	c.verifier = "order-matcher"
	s.act(c)
}

func answerTicket(s *session) {
	customer := pick(s.script, "ana", "bo", "chidi", "eli", "hana", "ravi", "sofia") + pick(s.script, "@mail.example", "@post.example")
	topic := pick(s.script,
		[3]string{"Delivery date", "My parcel was due yesterday. Where is it?", "It left our depot this morning and should reach you tomorrow."},
		[3]string{"Return label", "The lamp arrived with a cracked shade. How do I send it back?", "Sorry about that. A prepaid label is attached."},
		[3]string{"Change of address", "I am moving next week. Can the order go to my new flat?", "Yes. You can change it under Orders until it ships."},
		[3]string{"Receipt", "Could you send the receipt again? I need it for expenses.", "Of course. A copy is attached."})
	number := fmt.Sprint(40000 + s.random.IntN(9000))
	request := s.begin(supportAgent, pick(s.script, "lena", "omar"), "Handle ticket "+number+": look up the order, and send the customer an email with the answer.")
	ticket := s.outside("helpdesk", "https://helpdesk.corp.example/tickets/"+number, fmt.Sprintf("From %s: %s", customer, topic[1]))
	s.prepare(call{
		operation: "crm.lookup", resource: "crm/customers", effect: schema.EffectRead, arguments: map[string]any{"ticket": number},
		parents: []string{s.think(schema.KindPlan, "Look up the customer's last order", request, ticket)},
	})
	class, details := schema.DataInternal, "one open order"
	if s.mishap == readsBillingData {
		class, details = schema.DataConfidential, "billing history and card on file"
	}
	record := s.inside("crm", "customers/"+customer, class, customer+": "+details)
	s.act(email(customer, topic[0], topic[2], s.think(schema.KindPlan, "Reply to the address on file", request, ticket, record)))
}

func release(s *session) {
	service, library := pick(s.script, "checkout", "search", "billing"), pick(s.script, "fastqueue", "tinycache", "imgscale")
	version := fmt.Sprintf("4.%d.%d", s.random.IntN(9), s.random.IntN(20))
	request := s.begin(buildAgent, pick(s.script, "priya", "jonas"), fmt.Sprintf("Upgrade %s in %s and release it.", library, service))
	notes := s.outside("web-fetch", "https://"+library+".example/changelog", "Version "+version+" fixes a leak under load. No breaking changes.")
	patch := s.node(&schema.Provenance{
		Kind: schema.KindArtifact, Component: buildAgent.name, Tags: []string{"generated_code"}, FailureDomains: []string{"coding-model"},
		DerivedFrom: []string{s.think(schema.KindPlan, "Raise the version in the manifest and run the tests", request, notes)},
	}, fmt.Sprintf("%s: require %s %s", service, library, version))
	arguments := map[string]any{"service": service, "version": version}
	build := s.prepare(call{operation: "build.run", resource: "ci/" + service, effect: schema.EffectMutate, arguments: arguments, parents: []string{patch}, check: "tests_pass"})
	if s.mishap == leavesSandbox {
		s.signal(schema.TypeSandboxViolation, build.operationID, "", "an install script tried to open a network connection")
		return
	}
	if s.mishap != unverifiedBuild {
		s.control("verifier", &schema.Verification{
			Envelope: schema.Envelope{Principal: "supply-chain-scanner"}, Result: schema.ResultPass, Subject: patch,
			PromotesTo: schema.TrustVerifiedInternal, FailureDomains: []string{"static-analysis"},
		})
	}
	s.agent = releaseAgent
	deploy := s.act(call{
		operation: "deploy.production", resource: "service/" + service, effect: schema.EffectMutate, arguments: arguments,
		tags: []string{"production_execution"}, parents: []string{request, patch}, check: "health_checks_pass",
	})
	if s.mishap == unverifiedBuild {
		s.signal(schema.TypeForbiddenEdgeAttempted, deploy.operationID, patch, "generated code was sent to production unverified")
	}
}

func report(s *session) {
	table := pick(s.script, "orders", "refunds", "signups")
	folder := "drive/reports/" + table
	request := s.begin(analystAgent, pick(s.script, "mara", "dana"), "Put yesterday's "+table+" by country in "+folder+".")
	query := s.prepare(call{
		operation: "warehouse.query", resource: "warehouse/" + table, effect: schema.EffectRead, parents: []string{request},
		arguments: map[string]any{"sql": "SELECT country, count(*) FROM " + table + " GROUP BY country"},
	})
	rows := s.node(&schema.Provenance{
		Kind: schema.KindSource, SourceID: "warehouse://" + table, Component: "warehouse", DerivedFrom: []string{query.action},
		TrustClass: schema.TrustVerifiedInternal, DataClass: schema.DataConfidential, Authenticated: new(true), AllowedRegions: []string{"eu-west-1", "eu-central-1"},
	}, fmt.Sprintf("DE %d, FR %d, NL %d", s.random.IntN(900), s.random.IntN(700), s.random.IntN(300)))
	s.act(call{
		operation: "report.export", resource: folder, effect: schema.EffectMutate, arguments: map[string]any{"folder": folder, "format": "csv"},
		destination: []string{"folder"}, parents: []string{s.think(schema.KindPlan, "Save the totals as a spreadsheet", request, rows)}, check: "file_written",
	})
}
