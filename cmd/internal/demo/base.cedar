@id("finance-work")
permit (
  principal in Team::"finance",
  action in [Action::"payment.send", Action::"ledger.update", Action::"email.send"],
  resource
);

@id("support-work")
permit (
  principal in Team::"support",
  action in [Action::"crm.lookup", Action::"email.send"],
  resource
);

@id("platform-work")
permit (
  principal in Team::"platform",
  action in [Action::"build.run", Action::"deploy.production", Action::"warehouse.query", Action::"report.export"],
  resource
);

@id("deploys-need-review")
forbid (principal, action == Action::"deploy.production", resource);

@id("large-payments-need-review")
forbid (principal, action == Action::"payment.send", resource)
when { context.amount > 20000 };
