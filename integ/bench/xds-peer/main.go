// Command xds-peer is the other side of the gateway's benchmarks: a baseline xDS server, and a crowd of xDS clients.
// It takes its role and a JSON file of settings, and then its orders over HTTP.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
)

type settings struct {
	// Control is where orders arrive.
	Control string
	// Server is the xDS server that clients dial, and that the baseline copies.
	Server server
	// Tokens holds one entry for each client. The baseline uses the first.
	Tokens []string
	// Listen is where the baseline serves xDS.
	Listen string
	// Watch is the collection whose writes set the baseline off.
	Watch collection
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: xds-peer baseline|clients SETTINGS.json")
	}
	text, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	var given settings
	if err := json.Unmarshal(text, &given); err != nil {
		log.Fatal(err)
	}
	orders := http.NewServeMux()
	orders.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	switch os.Args[1] {
	case "baseline":
		startBaseline(given, orders)
	case "clients":
		startClients(given, orders)
	default:
		log.Fatalf("there is no role %q: name baseline or clients", os.Args[1])
	}
	log.Fatal(http.ListenAndServe(given.Control, orders))
}

// order answers with the error, if there is one.
func order(carryOut func(*http.Request) error) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		if err := carryOut(request); err != nil {
			http.Error(response, err.Error(), http.StatusInternalServerError)
		}
	}
}
