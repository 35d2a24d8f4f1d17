package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/anypb"
)

const mostResponseBytes = 64 << 20

// server is an xDS server. Without a CA it speaks plain text.
type server struct {
	Address string
	CA      string
	Name    string
}

// session is one delta ADS stream, on a connection of its own, that subscribes and acknowledges as Envoy does.
type session struct {
	stream discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesClient
	asked  map[subscription]bool
	// owed holds what has been asked for and has not arrived.
	owed map[subscription]bool
}

type subscription struct{ typeURL, name string }

func trusting(ca string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(ca))
	return pool
}

// open starts a session that lasts until ctx ends.
func (s server) open(ctx context.Context, token string) (*session, error) {
	security := insecure.NewCredentials()
	if s.CA != "" {
		security = credentials.NewTLS(&tls.Config{RootCAs: trusting(s.CA), ServerName: s.Name})
	}
	connection, err := grpc.NewClient("passthrough:///"+s.Address, grpc.WithTransportCredentials(security), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { connection.Close() })
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", token)
	}
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(connection).
		DeltaAggregatedResources(ctx, grpc.MaxCallRecvMsgSize(mostResponseBytes), grpc.WaitForReady(true))
	if err != nil {
		return nil, err
	}
	opened := &session{stream: stream, asked: map[subscription]bool{}, owed: map[subscription]bool{}}
	for _, typeURL := range []string{resource.ClusterType, resource.ListenerType} {
		opened.owed[subscription{typeURL, ""}] = true
		if err := stream.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: typeURL, Node: &corev3.Node{Id: "bench"}}); err != nil {
			return nil, err
		}
	}
	return opened, nil
}

// complete says whether the session holds a whole configuration.
func (s *session) complete() bool {
	return len(s.owed) == 0
}

// receive hands the next response to use, subscribes to what it refers to, and acknowledges it.
func (s *session) receive(use func(*discoveryv3.DeltaDiscoveryResponse)) error {
	response, err := s.stream.Recv()
	if err != nil {
		return err
	}
	use(response)
	delete(s.owed, subscription{response.TypeUrl, ""})
	wanted := map[string][]string{}
	for _, each := range response.Resources {
		delete(s.owed, subscription{response.TypeUrl, each.Name})
		needs, err := referencesOf(each.Resource)
		if err != nil {
			return err
		}
		for _, need := range needs {
			if !s.asked[need] {
				s.asked[need], s.owed[need] = true, true
				wanted[need.typeURL] = append(wanted[need.typeURL], need.name)
			}
		}
	}
	for typeURL, names := range wanted {
		if err := s.stream.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: typeURL, ResourceNamesSubscribe: names}); err != nil {
			return err
		}
	}
	return s.stream.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: response.TypeUrl, ResponseNonce: response.Nonce})
}

func referencesOf(packed *anypb.Any) ([]subscription, error) {
	var needs []subscription
	switch packed.GetTypeUrl() {
	case resource.ClusterType:
		var cluster clusterv3.Cluster
		if err := packed.UnmarshalTo(&cluster); err != nil {
			return nil, err
		}
		if name := cluster.GetEdsClusterConfig().GetServiceName(); name != "" {
			needs = append(needs, subscription{resource.EndpointType, name})
		} else if cluster.GetType() == clusterv3.Cluster_EDS {
			needs = append(needs, subscription{resource.EndpointType, cluster.Name})
		}
	case resource.ListenerType:
		var listener listenerv3.Listener
		if err := packed.UnmarshalTo(&listener); err != nil {
			return nil, err
		}
		for _, chain := range append(listener.FilterChains, listener.DefaultFilterChain) {
			for _, filter := range chain.GetFilters() {
				var manager hcmv3.HttpConnectionManager
				if err := filter.GetTypedConfig().UnmarshalTo(&manager); err != nil {
					return nil, err
				}
				needs = append(needs, subscription{resource.RouteType, manager.GetRds().GetRouteConfigName()})
				for _, each := range manager.HttpFilters {
					if each.GetConfigDiscovery() != nil {
						needs = append(needs, subscription{resource.ExtensionConfigType, each.Name})
					}
				}
			}
		}
	}
	return needs, nil
}
