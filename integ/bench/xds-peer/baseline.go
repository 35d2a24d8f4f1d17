package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	serverv3 "github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/anypb"

	// The copy decodes route tables and endpoints by their registered names.
	_ "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
)

// triggerLabel marks the objects whose writes the baseline answers.
const triggerLabel = "bench/baseline"

// collection is a Kubernetes collection to watch. Its URL holds the query.
type collection struct {
	URL   string
	CA    string
	Token string
}

// everyNode gives all clients one snapshot, which is the least work that the cache can have.
type everyNode struct{}

func (everyNode) ID(*corev3.Node) string { return "" }

// baseline is go-control-plane's server and snapshot cache. It translates nothing: before each measurement it copies the
// resources of the server under test, and when its watch shows a write it publishes the copy.
type baseline struct {
	settings
	snapshots cache.SnapshotCache
	prepared  atomic.Pointer[cache.Snapshot]
	versions  atomic.Int64
}

func startBaseline(given settings, orders *http.ServeMux) {
	b := &baseline{settings: given, snapshots: cache.NewSnapshotCache(true, everyNode{}, nil)}
	listener, err := net.Listen("tcp", given.Listen)
	if err != nil {
		log.Fatal(err)
	}
	xds := grpc.NewServer()
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(xds, serverv3.NewServer(context.Background(), b.snapshots, nil))
	go func() { log.Fatal(xds.Serve(listener)) }()
	go func() { log.Fatal(b.watch()) }()
	orders.HandleFunc("POST /prepare", order(b.prepare))
	orders.HandleFunc("POST /publish", order(func(*http.Request) error { return b.publish() }))
}

func (b *baseline) prepare(request *http.Request) error {
	ctx, hangUp := context.WithCancel(request.Context())
	defer hangUp()
	source, err := b.Server.open(ctx, b.Tokens[0])
	var packed []*anypb.Any
	for err == nil && !source.complete() {
		err = source.receive(func(response *discoveryv3.DeltaDiscoveryResponse) {
			for _, each := range response.Resources {
				packed = append(packed, each.Resource)
			}
		})
	}
	if err != nil {
		return err
	}
	resources := map[string][]types.Resource{}
	for _, each := range packed {
		decoded, err := each.UnmarshalNew()
		if err != nil {
			return err
		}
		resources[each.TypeUrl] = append(resources[each.TypeUrl], decoded)
	}
	snapshot, err := cache.NewSnapshot(strconv.FormatInt(b.versions.Add(1), 10), resources)
	b.prepared.Store(snapshot)
	// The garbage of the copy must not be collected on the baseline's time.
	runtime.GC()
	return err
}

func (b *baseline) publish() error {
	return b.snapshots.SetSnapshot(context.Background(), "", b.prepared.Load())
}

func (b *baseline) watch() error {
	request, err := http.NewRequest(http.MethodGet, b.Watch.URL, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+b.Watch.Token)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusting(b.Watch.CA)}}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("watching %s: %s", b.Watch.URL, response.Status)
	}
	for events := json.NewDecoder(response.Body); ; {
		var event struct {
			Object struct {
				Metadata struct{ Labels map[string]string }
			}
		}
		if err := events.Decode(&event); err != nil {
			return fmt.Errorf("watching %s: %w", b.Watch.URL, err)
		}
		if _, marked := event.Object.Metadata.Labels[triggerLabel]; marked {
			if err := b.publish(); err != nil {
				return err
			}
		}
	}
}
