package main

import (
	"bytes"
	"context"
	"log"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
)

// expectation is met when enough streams have each been sent a resource that contains the marker.
type expectation struct {
	marker  []byte
	missing atomic.Int64
	met     chan struct{}
}

type crowd struct {
	settings
	hangUp   context.CancelFunc
	expected atomic.Pointer[expectation]
}

func startClients(given settings, orders *http.ServeMux) {
	clients := &crowd{settings: given, hangUp: func() {}}
	orders.HandleFunc("POST /connect", order(clients.connect))
	orders.HandleFunc("POST /expect", clients.expect)
}

// connect drops every connection, opens them all again at once, and returns when each client has its whole configuration.
func (c *crowd) connect(*http.Request) error {
	c.hangUp()
	ctx, hangUp := context.WithCancel(context.Background())
	c.hangUp = hangUp
	var configured sync.WaitGroup
	for _, token := range c.Tokens {
		configured.Add(1)
		go func() {
			// A stream that breaks would flatter the figures, so it ends the run.
			if err := c.follow(ctx, token, sync.OnceFunc(configured.Done)); ctx.Err() == nil {
				log.Fatal(err)
			}
		}()
	}
	configured.Wait()
	return nil
}

func (c *crowd) follow(ctx context.Context, token string, configured func()) error {
	client, err := c.Server.open(ctx, token)
	var counted *expectation
	for err == nil {
		err = client.receive(func(response *discoveryv3.DeltaDiscoveryResponse) {
			if expected := c.expected.Load(); expected != counted && holds(response, expected.marker) {
				counted = expected
				if expected.missing.Add(-1) == 0 {
					close(expected.met)
				}
			}
		})
		if client.complete() {
			configured()
		}
	}
	return err
}

// expect sends its headers as soon as it is armed, and ends its body when the expectation is met.
func (c *crowd) expect(response http.ResponseWriter, request *http.Request) {
	streams, err := strconv.ParseInt(request.FormValue("streams"), 10, 64)
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	expected := &expectation{marker: []byte(request.FormValue("marker")), met: make(chan struct{})}
	expected.missing.Store(streams)
	c.expected.Store(expected)
	response.(http.Flusher).Flush()
	select {
	case <-expected.met:
	case <-request.Context().Done():
	}
}

func holds(response *discoveryv3.DeltaDiscoveryResponse, marker []byte) bool {
	for _, each := range response.Resources {
		if bytes.Contains(each.GetResource().GetValue(), marker) {
			return true
		}
	}
	return false
}
