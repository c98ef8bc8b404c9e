package main

import (
	"os"

	"github.com/grafana/grafana-plugin-sdk-go/backend/datasource"
	"github.com/grafana/grafana-plugin-sdk-go/backend/log"

	"github.com/backtrail/backtrail/dashboards/internal/model"
)

func main() {
	if err := datasource.Manage(model.PluginID, newSource, datasource.ManageOpts{}); err != nil {
		log.DefaultLogger.Error("the data source has stopped", "cause", err)
		os.Exit(1)
	}
}
