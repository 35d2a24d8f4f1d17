"""The three stacks of ../stacks.ts, in Python."""

from pathlib import Path

import aws_cdk as cdk
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_eks_v2 as eks
from aws_cdk import aws_iam as iam
from cdk_eks_access import (
    AccessEntryGrant,
    AccessManagedCluster,
    AccessPolicy,
    AccessPrincipal,
    AuthenticationMode,
    ComponentOperator,
    ComponentSource,
    GatewayRouteBackend,
    GatewayRouteRule,
    IAccessManagedCluster,
    KubernetesResources,
    NodeImage,
    SelfManagedNodegroup,
    XdsGateway,
)

DEVELOPERS = AccessPrincipal.from_arn("arn:aws:iam::111122223333:role/dev")


def add_access(stack: cdk.Stack) -> AccessManagedCluster:
    """A new cluster on access entries, with three kinds of nodes and three kinds of people."""
    cluster = AccessManagedCluster(
        stack,
        "Cluster",
        cluster_name="example",
        version=eks.KubernetesVersion.of("1.35"),
        bootstrap_cluster_creator_admin_permissions=False,
        cluster_logging=list(eks.ClusterLoggingTypes),
    )

    SelfManagedNodegroup(stack, "Linux", cluster=cluster)
    SelfManagedNodegroup(
        stack,
        "Batch",
        cluster=cluster,
        image=NodeImage.bottlerocket(),
        instance_types=[ec2.InstanceType("c6i.large"), ec2.InstanceType("c7i.large")],
        spot=True,
        min_size=0,
        max_size=10,
        labels={"workload": "batch"},
        taints=[eks.TaintSpec(key="workload", value="batch", effect=eks.TaintEffect.NO_SCHEDULE)],
        autoscaler_tags=True,
    )
    SelfManagedNodegroup(stack, "Windows", cluster=cluster, image=NodeImage.windows(), min_size=1)

    admin_role = iam.Role(stack, "AdminRole", assumed_by=iam.AccountRootPrincipal())
    AccessEntryGrant(
        stack,
        "Admins",
        cluster=cluster,
        principal=AccessPrincipal.from_role(admin_role),
        policies=[AccessPolicy.cluster_admin()],
    )
    AccessEntryGrant(
        stack,
        "Developers",
        cluster=cluster,
        principal=DEVELOPERS,
        policies=[AccessPolicy.edit(namespaces=["dev-*"])],
        kubernetes_groups=["developers"],
        username="dev:{{SessionName}}",
    )
    cluster.grant_access(
        "DevelopersReadDefault", principal=DEVELOPERS, policies=[AccessPolicy.view(namespaces=["default"])]
    )
    cluster.grant_access(
        "Auditor",
        principal=AccessPrincipal.from_arn("arn:aws:iam::111122223333:user/auditor"),
        policies=[AccessPolicy.view()],
    )
    return cluster


def add_platform(stack: cdk.Stack, cluster: IAccessManagedCluster) -> None:
    """A developers' namespace, a tenant whose app the operator applies, and a gateway in front of that app."""
    KubernetesResources(
        stack,
        "Namespaces",
        cluster=cluster,
        manifests=[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "dev-web"}}],
    )

    operator = ComponentOperator(stack, "Operator", cluster=cluster, default_service_account="deployer")
    operator.add_tenant("Shop", namespace="shop", namespace_labels={"pod-security.kubernetes.io/enforce": "restricted"})
    web = operator.add_component(
        "Web",
        namespace="shop",
        name="web",
        source=ComponentSource.from_folder(str(Path(__file__).resolve().parent.parent / "web")),
        values={"replicas": 2, "image": "node:24-slim", "greeting": f"Hello from {stack.region}"},
    )

    edge = XdsGateway(stack, "Edge", cluster=cluster, crds_path=stack.node.try_get_context("gatewayApiCrds"))
    rule = GatewayRouteRule(backends=[GatewayRouteBackend(service_name="web", port=80)])
    edge.add_http_route("Web", namespace="shop", rules=[rule]).node.add_dependency(web)


def add_aws_auth(stack: cdk.Stack) -> None:
    """Grants on an existing cluster that knows only aws-auth. A Lambda function adds their rows."""
    legacy = AccessManagedCluster.from_cluster_attributes(
        stack,
        "Legacy",
        cluster_name="legacy",
        authentication_mode=AuthenticationMode.CONFIG_MAP,
        admin_role=iam.Role.from_role_name(stack, "AdminRole", "legacy-admin"),
    )
    legacy.grant_access(
        "OnCall",
        principal=AccessPrincipal.from_arn("arn:aws:iam::111122223333:role/teams/on-call"),
        policies=[AccessPolicy.cluster_admin()],
    )
    legacy.grant_access(
        "Developers", principal=DEVELOPERS, kubernetes_groups=["developers"], username="dev:{{SessionName}}"
    )


app = cdk.App()
example = add_access(cdk.Stack(app, "Access"))
add_platform(cdk.Stack(app, "Platform"), example)
add_aws_auth(cdk.Stack(app, "AwsAuth"))
app.synth()
