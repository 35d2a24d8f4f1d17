/** Reads the IAM rights that lead into a cluster, as far as an app's own roles, users and policies show them. */
import { ResolvedApp, StackResource } from './resolve';
import { Json, list } from './template';
import { principalKey } from '../../contract/arn';
import { CONSTRUCT_IDS } from '../../contract/assembly';
import { HANDLER_ENVIRONMENT } from '../../contract/resources';
import { matchesGlob } from '../glob';
import { ClusterAccess, Origin, groupBy } from '../model/access';
import { IamLink, ServiceAccount } from '../model/objects';

interface Statement {
  readonly json: Json;
  readonly origin: Origin;
}

interface Holder {
  arn: string;
  readonly statements: Statement[];
  bounded?: boolean;
}

interface Permission {
  readonly origin: Origin;
  readonly conditional: boolean;
}

const MANAGED_POLICIES: Record<string, Json> = {
  AdministratorAccess: { Effect: 'Allow', Action: '*', Resource: '*' },
  PowerUserAccess: { Effect: 'Allow', NotAction: ['iam:*', 'organizations:*', 'account:*'], Resource: '*' },
  AWSLambda_FullAccess: { Effect: 'Allow', Action: 'lambda:*', Resource: '*' },
};
const KINDS: Record<string, string> = { 'AWS::IAM::Role': 'role', 'AWS::IAM::User': 'user', 'AWS::IAM::Group': 'group' };
const ASSUME = 'sts:AssumeRole';
const CALL_HANDLER = ['lambda:InvokeFunction', 'lambda:UpdateFunctionCode'];

export class IamReader {
  private readonly holders = new Map<string, Holder>();
  private readonly roles: { readonly arn: string; readonly trust: Statement[] }[] = [];
  private readonly handlers: StackResource[];
  private assumptions?: IamLink[];

  constructor(app: ResolvedApp) {
    const resources = app.resources;
    this.handlers = resources.filter(({ Type, logicalId }) => Type === 'AWS::Lambda::Function' && logicalId.startsWith(CONSTRUCT_IDS.handler));
    const own = resources.filter(({ Type }) => Type.startsWith('AWS::IAM::')).map((resource) => ({
      resource, properties: resource.scope.resolve(resource.Properties ?? {}), ref: resource.scope.resolve({ Ref: resource.logicalId }),
    }));
    const documents = new Map(own.map(({ resource, properties, ref }) => [ref, statementsOf(properties.PolicyDocument, resource.origin)]));
    for (const { resource, properties, ref } of own) {
      const { Type, origin } = resource;
      if (!KINDS[Type]) {
        const { Roles, Users, Groups, RoleName, UserName, GroupName } = properties;
        for (const [kind, attached] of Object.entries({ role: Roles ?? RoleName, user: Users ?? UserName, group: Groups ?? GroupName })) {
          list(attached).forEach((name) => this.holder(resource, kind, name).statements.push(...documents.get(ref)!));
        }
        continue;
      }
      const holder = this.holder(resource, KINDS[Type], ref);
      holder.arn = holder.arn.replace('/', () => properties.Path ?? '/');
      holder.bounded = properties.PermissionsBoundary !== undefined;
      holder.statements.push(...list(properties.Policies).flatMap((policy) => statementsOf(policy.PolicyDocument, origin)));
      for (const arn of list(properties.ManagedPolicyArns)) {
        const stock = MANAGED_POLICIES[/:iam::aws:policy\/(\w+)$/.exec(arn)?.[1] ?? ''];
        holder.statements.push(...documents.get(arn) ?? (stock ? [{ json: stock, origin }] : []));
      }
      if (KINDS[Type] === 'role') {
        this.roles.push({ arn: holder.arn, trust: statementsOf(properties.AssumeRolePolicyDocument, origin) });
      }
    }
    for (const { resource, properties, ref } of own.filter((each) => KINDS[each.resource.Type] === 'user')) {
      const inherited = list(properties.Groups).flatMap((name) => this.holder(resource, 'group', name).statements);
      this.holder(resource, 'user', ref).statements.push(...inherited);
    }
  }

  public linksOf(cluster: ClusterAccess): IamLink[] {
    const links = [...this.assumptions ??= this.readAssumptions()];
    const add = (kind: IamLink['kind'], from: string, to: string | undefined, permission: Permission | undefined): void => {
      links.push(...permission ? [{ ...permission.origin, kind, from, to, conditional: permission.conditional }] : []);
    };
    const local = this.principals.filter(({ arn }) => arn.split(':')[4] === cluster.account);
    const withEntry = new Set(cluster.entries.filter(({ type = 'STANDARD' }) => type === 'STANDARD').map(({ arn }) => principalKey(arn)));
    for (const holder of local) {
      const [, partition, , , , resource] = holder.arn.split(':');
      const eks = `arn:${partition}:eks:${cluster.region}:${cluster.account}`;
      const onCluster = (action: string): Permission | undefined => permits(holder, action, `${eks}:cluster/${cluster.name}`);
      const entry = `${eks}:access-entry/${cluster.name}/${resource.split('/')[0]}/${cluster.account}/${resource.split('/').pop()}/id`;
      const hasEntry = withEntry.has(principalKey(holder.arn)) || onCluster('eks:CreateAccessEntry');
      if (hasEntry && (cluster.mode !== 'CONFIG_MAP' || onCluster('eks:UpdateClusterConfig'))) {
        add('access-entries', holder.arn, undefined, permits(holder, 'eks:AssociateAccessPolicy', entry));
      }
    }
    for (const { scope, logicalId, origin, Properties } of this.handlers) {
      const { Role, Environment: { Variables = {} } = {} } = scope.resolve(Properties);
      if (Variables[HANDLER_ENVIRONMENT.clusterName] !== cluster.name || scope.account !== cluster.account || scope.region !== cluster.region) {
        continue;
      }
      const arns = [scope.resolve({ 'Fn::GetAtt': [logicalId, 'Arn'] }), `arn:${scope.partition}:lambda:${scope.region}:${scope.account}:function:${scope.stack.name}-${logicalId}`];
      for (const holder of local) {
        add('handler', holder.arn, Role, CALL_HANDLER.flatMap((action) => arns.map((arn) => permits(holder, action, arn))).find(Boolean));
      }
      if (Variables[HANDLER_ENVIRONMENT.adminRoleArn] && cluster.mode !== 'API') {
        add('assume-role', Role, undefined, { origin, conditional: false });
      }
    }
    return links;
  }

  /** The service accounts that roles trust by IRSA. A template does not say of which cluster, so ask only for an account's one cluster. */
  public trustedAccounts({ account }: ClusterAccess): ServiceAccount[] {
    return this.roles.filter(({ arn }) => arn.split(':')[4] === account).flatMap(({ arn, trust }) => trust
      .filter(({ json }) => json.Effect === 'Allow' && json.Principal?.Federated)
      .flatMap(({ json, origin }) => [json.Condition?.StringEquals, json.Condition?.StringLike]
        .flatMap((each) => Object.values<Json>(each ?? {}).flat())
        .map((value) => /^system:serviceaccount:([^:*]+):(.+)$/.exec(value))
        .flatMap((found) => (found ? [{ ...origin, kind: 'IrsaTrust' as const, namespace: found[1], name: found[2], roleArn: arn }] : []))));
  }

  private get principals(): Holder[] {
    return [...this.holders.values()].filter(({ arn, statements }) => statements.length > 0 && !arn.includes(':group/'));
  }

  /** A trust policy that names a principal is enough within one account. One that names an account needs that principal's own policy too. */
  private readAssumptions(): IamLink[] {
    const assumers = this.principals.filter(({ statements }) => statements.some(({ json }) => json.Effect === 'Allow' && namesAction(json, ASSUME)));
    const byAccount = groupBy(assumers, ({ arn }) => arn.split(':')[4]);
    const declared = new Set(this.roles.map(({ arn }) => principalKey(arn)));
    const link = (from: string, to: string, { origin, conditional }: Permission): IamLink => ({ ...origin, kind: 'assume-role', from, to, conditional });
    const trusted = this.roles.flatMap(({ arn, trust }) => trust.filter(({ json }) => json.Effect === 'Allow' && namesAction(json, ASSUME))
      .flatMap(({ json, origin }) => list(json.Principal === '*' ? '*' : json.Principal?.AWS).map(String).flatMap((principal): IamLink[] => {
        const conditional = json.Condition !== undefined || trust.some((other) => other.json.Effect === 'Deny');
        if (principal === '*') {
          return [link('account/*', arn, { origin, conditional })];
        }
        const account = /^arn:[^:]*:iam::([^:]*):root$/.exec(principal)?.[1] ?? (/^\d{12}$/.test(principal) ? principal : undefined);
        if (account === undefined) {
          return [link(principal, arn, { origin, conditional: conditional || principal.split(':')[4] !== arn.split(':')[4] })];
        }
        return (byAccount.get(account) ?? []).flatMap((holder) => {
          const permission = permits(holder, ASSUME, arn);
          return permission ? [link(holder.arn, arn, { ...permission, conditional: conditional || permission.conditional })] : [];
        });
      })));
    // Whether a role from elsewhere trusts it is not in the app.
    const elsewhere = assumers.flatMap((holder) => holder.statements.flatMap(({ json }) => list(json.Resource))
      .filter((arn) => /:role\/[^*]*$/.test(arn) && !declared.has(principalKey(arn)))
      .flatMap((arn) => [permits(holder, ASSUME, arn) ?? []].flat().map(({ origin }) => link(holder.arn, arn, { origin, conditional: true }))));
    return [...trusted, ...elsewhere];
  }

  private holder({ scope }: StackResource, kind: string, name: string): Holder {
    const arn = `arn:${scope.partition}:iam::${scope.account}:${kind}/${name}`;
    const holder = this.holders.get(arn) ?? { arn, statements: [] };
    this.holders.set(arn, holder);
    return holder;
  }
}

function statementsOf(document: Json, origin: Origin): Statement[] {
  // A document whose keys hold tokens is JSON text.
  const parsed = typeof document === 'string' && document.startsWith('{') ? JSON.parse(document) : document;
  return list(parsed?.Statement).map((json) => ({ json, origin }));
}

function permits({ statements, bounded }: Holder, action: string, resource: string): Permission | undefined {
  const applying = statements.filter(({ json }) => namesAction(json, action) && names(json.Resource, json.NotResource, resource));
  const [allowing, denying] = ['Allow', 'Deny'].map((effect) => applying.filter(({ json }) => json.Effect === effect));
  const isPlain = ({ json }: Statement): boolean => json.Condition === undefined;
  const allow = allowing.find(isPlain) ?? allowing[0];
  if (!allow || denying.some(isPlain)) {
    return undefined;
  }
  return { origin: allow.origin, conditional: !isPlain(allow) || denying.length > 0 || bounded === true };
}

function namesAction({ Action, NotAction }: Json, action: string): boolean {
  const lower = (patterns: Json): string[] | undefined => patterns && list(patterns).map((pattern) => String(pattern).toLowerCase());
  return names(lower(Action), lower(NotAction), action.toLowerCase());
}

function names(patterns: Json, exceptions: Json, value: string): boolean {
  const matches = list(patterns ?? exceptions).some((pattern) => matchesGlob(String(pattern).replaceAll('?', '*'), value));
  return patterns === undefined ? !matches : matches;
}
