package example;

import dev.eksaccess.cdk.*;
import java.util.List;
import java.util.Map;
import software.amazon.awscdk.App;
import software.amazon.awscdk.Stack;
import software.amazon.awscdk.services.ec2.InstanceType;
import software.amazon.awscdk.services.eks_v2.ClusterLoggingTypes;
import software.amazon.awscdk.services.eks_v2.KubernetesVersion;
import software.amazon.awscdk.services.eks_v2.TaintEffect;
import software.amazon.awscdk.services.eks_v2.TaintSpec;
import software.amazon.awscdk.services.iam.AccountRootPrincipal;
import software.amazon.awscdk.services.iam.Role;
import software.constructs.Construct;

/** The three stacks of ../stacks.ts, in Java. */
public final class ExampleApp {
    private static final String DEVELOPERS = "arn:aws:iam::111122223333:role/dev";

    public static void main(String[] args) {
        App app = new App();
        AccessManagedCluster cluster = addAccess(new Stack(app, "Access"));
        addPlatform(new Stack(app, "Platform"), cluster);
        addAwsAuth(new Stack(app, "AwsAuth"));
        app.synth();
    }

    /** A new cluster on access entries, with three kinds of nodes and three kinds of people. */
    private static AccessManagedCluster addAccess(Stack stack) {
        AccessManagedCluster cluster = AccessManagedCluster.Builder.create(stack, "Cluster")
                .clusterName("example")
                .version(KubernetesVersion.of("1.35"))
                .bootstrapClusterCreatorAdminPermissions(false)
                .clusterLogging(List.of(ClusterLoggingTypes.values()))
                .build();

        SelfManagedNodegroup.Builder.create(stack, "Linux").cluster(cluster).build();
        SelfManagedNodegroup.Builder.create(stack, "Batch")
                .cluster(cluster)
                .image(NodeImage.bottlerocket())
                .instanceTypes(List.of(new InstanceType("c6i.large"), new InstanceType("c7i.large")))
                .spot(true)
                .minSize(0)
                .maxSize(10)
                .labels(Map.of("workload", "batch"))
                .taints(List.of(TaintSpec.builder().key("workload").value("batch").effect(TaintEffect.NO_SCHEDULE).build()))
                .autoscalerTags(true)
                .build();
        SelfManagedNodegroup.Builder.create(stack, "Windows").cluster(cluster).image(NodeImage.windows()).minSize(1).build();

        Role adminRole = Role.Builder.create(stack, "AdminRole").assumedBy(new AccountRootPrincipal()).build();
        AccessEntryGrant.Builder.create(stack, "Admins")
                .cluster(cluster)
                .principal(AccessPrincipal.fromRole(adminRole))
                .policies(List.of(AccessPolicy.clusterAdmin()))
                .build();
        AccessEntryGrant.Builder.create(stack, "Developers")
                .cluster(cluster)
                .principal(AccessPrincipal.fromArn(DEVELOPERS))
                .policies(List.of(AccessPolicy.edit(AccessPolicyOptions.builder().namespaces(List.of("dev-*")).build())))
                .kubernetesGroups(List.of("developers"))
                .username("dev:{{SessionName}}")
                .build();
        cluster.grantAccess("DevelopersReadDefault", GrantOptions.builder()
                .principal(AccessPrincipal.fromArn(DEVELOPERS))
                .policies(List.of(AccessPolicy.view(AccessPolicyOptions.builder().namespaces(List.of("default")).build())))
                .build());
        cluster.grantAccess("Auditor", GrantOptions.builder()
                .principal(AccessPrincipal.fromArn("arn:aws:iam::111122223333:user/auditor"))
                .policies(List.of(AccessPolicy.view()))
                .build());
        return cluster;
    }

    /** A developers' namespace, a tenant whose app the operator applies, and a gateway in front of that app. */
    private static void addPlatform(Stack stack, IAccessManagedCluster cluster) {
        KubernetesResources.Builder.create(stack, "Namespaces")
                .cluster(cluster)
                .manifests(List.of(Map.of("apiVersion", "v1", "kind", "Namespace", "metadata", Map.of("name", "dev-web"))))
                .build();

        ComponentOperator operator = ComponentOperator.Builder.create(stack, "Operator")
                .cluster(cluster)
                .defaultServiceAccount("deployer")
                .build();
        operator.addTenant("Shop", TenantOptions.builder()
                .namespace("shop")
                .namespaceLabels(Map.of("pod-security.kubernetes.io/enforce", "restricted"))
                .build());
        Construct web = operator.addComponent("Web", ComponentOptions.builder()
                .namespace("shop")
                .name("web")
                .source(ComponentSource.fromFolder("../web"))
                .values(Map.of("replicas", 2, "image", "node:24-slim", "greeting", "Hello from " + stack.getRegion()))
                .build());

        XdsGateway edge = XdsGateway.Builder.create(stack, "Edge")
                .cluster(cluster)
                .crdsPath((String) stack.getNode().tryGetContext("gatewayApiCrds"))
                .build();
        GatewayRouteRule rule = GatewayRouteRule.builder()
                .backends(List.of(GatewayRouteBackend.builder().serviceName("web").port(80).build()))
                .build();
        edge.addHttpRoute("Web", GatewayHttpRouteOptions.builder().namespace("shop").rules(List.of(rule)).build())
                .getNode()
                .addDependency(web);
    }

    /** Grants on an existing cluster that knows only aws-auth. A Lambda function adds their rows. */
    private static void addAwsAuth(Stack stack) {
        IAccessManagedCluster legacy = AccessManagedCluster.fromClusterAttributes(stack, "Legacy", ClusterAttributes.builder()
                .clusterName("legacy")
                .authenticationMode(AuthenticationMode.CONFIG_MAP)
                .adminRole(Role.fromRoleName(stack, "AdminRole", "legacy-admin"))
                .build());
        legacy.grantAccess("OnCall", GrantOptions.builder()
                .principal(AccessPrincipal.fromArn("arn:aws:iam::111122223333:role/teams/on-call"))
                .policies(List.of(AccessPolicy.clusterAdmin()))
                .build());
        legacy.grantAccess("Developers", GrantOptions.builder()
                .principal(AccessPrincipal.fromArn(DEVELOPERS))
                .kubernetesGroups(List.of("developers"))
                .username("dev:{{SessionName}}")
                .build());
    }
}
