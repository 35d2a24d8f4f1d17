// The three stacks of ../stacks.ts, in Go.
package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"
	access "github.com/cdk-eks-access/cdk-eks-access-go/cdkeksaccess"
)

const developersArn = "arn:aws:iam::111122223333:role/dev"

func main() {
	defer jsii.Close()
	app := awscdk.NewApp(nil)
	cluster := addAccess(awscdk.NewStack(app, jsii.String("Access"), nil))
	addPlatform(awscdk.NewStack(app, jsii.String("Platform"), nil), cluster)
	addAwsAuth(awscdk.NewStack(app, jsii.String("AwsAuth"), nil))
	app.Synth(nil)
}

// addAccess adds a new cluster on access entries, with three kinds of nodes and three kinds of people.
func addAccess(stack awscdk.Stack) access.AccessManagedCluster {
	cluster := access.NewAccessManagedCluster(stack, jsii.String("Cluster"), &access.AccessManagedClusterProps{
		ClusterName:                             jsii.String("example"),
		Version:                                 awseksv2.KubernetesVersion_Of(jsii.String("1.35")),
		BootstrapClusterCreatorAdminPermissions: jsii.Bool(false),
		ClusterLogging: &[]awseksv2.ClusterLoggingTypes{
			awseksv2.ClusterLoggingTypes_API,
			awseksv2.ClusterLoggingTypes_AUDIT,
			awseksv2.ClusterLoggingTypes_AUTHENTICATOR,
			awseksv2.ClusterLoggingTypes_CONTROLLER_MANAGER,
			awseksv2.ClusterLoggingTypes_SCHEDULER,
		},
	})

	access.NewSelfManagedNodegroup(stack, jsii.String("Linux"), &access.SelfManagedNodegroupProps{Cluster: cluster})
	access.NewSelfManagedNodegroup(stack, jsii.String("Batch"), &access.SelfManagedNodegroupProps{
		Cluster: cluster,
		Image:   access.NodeImage_Bottlerocket(nil),
		InstanceTypes: &[]awsec2.InstanceType{
			awsec2.NewInstanceType(jsii.String("c6i.large")),
			awsec2.NewInstanceType(jsii.String("c7i.large")),
		},
		Spot:    jsii.Bool(true),
		MinSize: jsii.Number(0),
		MaxSize: jsii.Number(10),
		Labels:  &map[string]*string{"workload": jsii.String("batch")},
		Taints: &[]*awseksv2.TaintSpec{
			{Key: jsii.String("workload"), Value: jsii.String("batch"), Effect: awseksv2.TaintEffect_NO_SCHEDULE},
		},
		AutoscalerTags: jsii.Bool(true),
	})
	access.NewSelfManagedNodegroup(stack, jsii.String("Windows"), &access.SelfManagedNodegroupProps{
		Cluster: cluster,
		Image:   access.NodeImage_Windows(nil),
		MinSize: jsii.Number(1),
	})

	adminRole := awsiam.NewRole(stack, jsii.String("AdminRole"), &awsiam.RoleProps{AssumedBy: awsiam.NewAccountRootPrincipal()})
	access.NewAccessEntryGrant(stack, jsii.String("Admins"), &access.AccessEntryGrantProps{
		Cluster:   cluster,
		Principal: access.AccessPrincipal_FromRole(adminRole),
		Policies:  &[]access.AccessPolicy{access.AccessPolicy_ClusterAdmin(nil)},
	})
	developers := access.AccessPrincipal_FromArn(jsii.String(developersArn))
	access.NewAccessEntryGrant(stack, jsii.String("Developers"), &access.AccessEntryGrantProps{
		Cluster:          cluster,
		Principal:        developers,
		Policies:         &[]access.AccessPolicy{access.AccessPolicy_Edit(&access.AccessPolicyOptions{Namespaces: jsii.Strings("dev-*")})},
		KubernetesGroups: jsii.Strings("developers"),
		Username:         jsii.String("dev:{{SessionName}}"),
	})
	cluster.GrantAccess(jsii.String("DevelopersReadDefault"), &access.GrantOptions{
		Principal: developers,
		Policies:  &[]access.AccessPolicy{access.AccessPolicy_View(&access.AccessPolicyOptions{Namespaces: jsii.Strings("default")})},
	})
	cluster.GrantAccess(jsii.String("Auditor"), &access.GrantOptions{
		Principal: access.AccessPrincipal_FromArn(jsii.String("arn:aws:iam::111122223333:user/auditor")),
		Policies:  &[]access.AccessPolicy{access.AccessPolicy_View(nil)},
	})
	return cluster
}

// addPlatform adds a developers' namespace, a tenant whose app the operator applies, and a gateway in front of that app.
func addPlatform(stack awscdk.Stack, cluster access.IAccessManagedCluster) {
	access.NewKubernetesResources(stack, jsii.String("Namespaces"), &access.KubernetesResourcesProps{
		Cluster: cluster,
		Manifests: &[]*map[string]any{
			{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "dev-web"}},
		},
	})

	operator := access.NewComponentOperator(stack, jsii.String("Operator"), &access.ComponentOperatorProps{
		Cluster:               cluster,
		DefaultServiceAccount: jsii.String("deployer"),
	})
	operator.AddTenant(jsii.String("Shop"), &access.TenantOptions{
		Namespace:       jsii.String("shop"),
		NamespaceLabels: &map[string]*string{"pod-security.kubernetes.io/enforce": jsii.String("restricted")},
	})
	web := operator.AddComponent(jsii.String("Web"), &access.ComponentOptions{
		Namespace: jsii.String("shop"),
		Name:      jsii.String("web"),
		Source:    access.ComponentSource_FromFolder(jsii.String("../web")),
		Values:    &map[string]any{"replicas": 2, "image": "node:24-slim", "greeting": "Hello from " + *stack.Region()},
	})

	edgeProps := &access.XdsGatewayProps{Cluster: cluster}
	if folder, ok := stack.Node().TryGetContext(jsii.String("gatewayApiCrds")).(string); ok {
		edgeProps.CrdsPath = &folder
	}
	edge := access.NewXdsGateway(stack, jsii.String("Edge"), edgeProps)
	route := edge.AddHttpRoute(jsii.String("Web"), &access.GatewayHttpRouteOptions{
		Namespace: jsii.String("shop"),
		Rules: &[]*access.GatewayRouteRule{
			{Backends: &[]*access.GatewayRouteBackend{{ServiceName: jsii.String("web"), Port: jsii.Number(80)}}},
		},
	})
	route.Node().AddDependency(web)
}

// addAwsAuth adds grants on an existing cluster that knows only aws-auth. A Lambda function adds their rows.
func addAwsAuth(stack awscdk.Stack) {
	legacy := access.AccessManagedCluster_FromClusterAttributes(stack, jsii.String("Legacy"), &access.ClusterAttributes{
		ClusterName:        jsii.String("legacy"),
		AuthenticationMode: access.AuthenticationMode_CONFIG_MAP,
		AdminRole:          awsiam.Role_FromRoleName(stack, jsii.String("AdminRole"), jsii.String("legacy-admin"), nil),
	})
	legacy.GrantAccess(jsii.String("OnCall"), &access.GrantOptions{
		Principal: access.AccessPrincipal_FromArn(jsii.String("arn:aws:iam::111122223333:role/teams/on-call")),
		Policies:  &[]access.AccessPolicy{access.AccessPolicy_ClusterAdmin(nil)},
	})
	legacy.GrantAccess(jsii.String("Developers"), &access.GrantOptions{
		Principal:        access.AccessPrincipal_FromArn(jsii.String(developersArn)),
		KubernetesGroups: jsii.Strings("developers"),
		Username:         jsii.String("dev:{{SessionName}}"),
	})
}
