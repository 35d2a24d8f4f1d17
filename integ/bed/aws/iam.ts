import { randomBytes } from 'node:crypto';
import { ConditionKeys, Statement, allows, covers } from './policies';
import { ACCOUNT, AwsError, HttpRequest, NotModelled, Operation, onlyKnown, queryParameters, queryResult } from './service';
import { signature } from './signature';

export interface PrincipalOptions {
  readonly name: string;
  /** @default '/' */
  readonly path?: string;
  /** @default ACCOUNT */
  readonly account?: string;
  /** Actions that it may take on every resource, such as `eks:Describe*`. */
  readonly allow?: string[];
  /** A role's trust policy. */
  readonly trust?: Statement[];
  readonly createdAt?: Date;
}

export interface Principal {
  readonly kind: 'role' | 'user';
  readonly arn: string;
  readonly account: string;
  readonly path: string;
  readonly name: string;
  /** New each time that the name is created. */
  readonly id: string;
  readonly createdAt: Date;
  /** Its policies, by any key. */
  readonly policies: Map<string, Statement[]>;
  trust: Statement[];
  tags: Record<string, string>;
}

/** Credentials, and whose they are. */
export interface Session {
  readonly principal: Principal;
  /** Roles only. */
  readonly name?: string;
  /** What GetCallerIdentity answers. */
  readonly arn: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly policy?: Statement[];
  /** Set for a function's own code, and not for what Lambda does with the function's role. */
  functionArn?: string;
}

/** The parts of a signature, from a header or from a presigned URL. */
export interface Signed {
  readonly credential: string;
  readonly signedHeaders: string;
  readonly signature: string;
  readonly date: string;
  readonly sessionToken?: string;
}

/** Roles, users, their credentials and what they may do. Serves GetRole, GetUser and ListRoles. */
export class Iam {
  /** Small, so that a caller that reads one page is caught. */
  public pageSize = 3;
  /** The name of each one's role, by `ACCOUNT/NAME`. */
  public readonly instanceProfiles = new Map<string, string>();
  /** The accounts' own managed policies, by ARN. Every principal that has one holds this very list. */
  public readonly managedPolicies = new Map<string, Statement[]>();
  private readonly principals = new Map<string, Principal>();
  private readonly sessions = new Map<string, Session>();

  public addRole(options: PrincipalOptions): Principal {
    return this.add('role', options);
  }

  public addUser(options: PrincipalOptions): Principal {
    return this.add('user', options);
  }

  public remove(principal: Principal): void {
    this.principals.delete(nameKey(principal.kind, principal.name, principal.account));
  }

  public all(): Principal[] {
    return [...this.principals.values()];
  }

  public named(kind: string, name: string, account: string = ACCOUNT): Principal | undefined {
    return this.principals.get(nameKey(kind, name, account));
  }

  /** The ARN must have the principal's real path. */
  public find(arn: string): Principal | undefined {
    const [, account, kind, name] = /^arn:aws:iam::(\d+):(role|user)\/(?:.*\/)?([^/]+)$/.exec(arn) ?? [];
    const principal = name === undefined ? undefined : this.named(kind, name, account);
    return principal?.arn.toLowerCase() === arn.toLowerCase() ? principal : undefined;
  }

  /** Credentials with no questions asked, as a person or an instance would have them. */
  public signIn(arn: string, sessionName: string = 'session', policy?: Statement[]): Session {
    const principal = this.find(arn);
    if (!principal) {
      throw new Error(`IAM has no ${arn}. Add it with addRole() or addUser().`);
    }
    const keys = { principal, accessKeyId: identifier(principal.kind === 'role' ? 'ASIA' : 'AKIA'), secretAccessKey: secret(), policy };
    const assumed = `arn:aws:sts::${principal.account}:assumed-role/${principal.name}/${sessionName}`;
    const session = principal.kind === 'user' ? { ...keys, arn: principal.arn }
      : { ...keys, arn: assumed, name: sessionName, sessionToken: secret() };
    this.sessions.set(session.accessKeyId, session);
    return session;
  }

  public session(accessKeyId: string): Session | undefined {
    return this.sessions.get(accessKeyId);
  }

  /** Who signed this request. */
  public verify(request: HttpRequest, signed: Signed): Session {
    const [accessKeyId, ...scope] = signed.credential.split('/');
    const session = this.sessions.get(accessKeyId);
    if (!session || session.sessionToken !== signed.sessionToken || this.find(session.principal.arn) !== session.principal) {
      throw new AwsError('InvalidClientTokenId', 'The security token included in the request is invalid.', 403);
    }
    if (signature(request, signed.signedHeaders, signed.date, scope.join('/'), session.secretAccessKey) !== signed.signature) {
      throw new AwsError('SignatureDoesNotMatch', 'The request signature we calculated does not match the signature you provided.', 403);
    }
    return session;
  }

  public permits(session: Session, action: string, resource: string, keys: ConditionKeys = {}): boolean {
    const policies = [[...session.principal.policies.values()].flat(), ...session.policy ? [session.policy] : []];
    const concerns = ({ Resource, NotResource }: Statement): boolean => covers(Resource, NotResource, resource);
    return policies.every((each) => allows(each, action, { ...callerKeys(session), ...keys }, concerns));
  }

  public authorize(session: Session, action: string, resource: string, keys: ConditionKeys = {}): void {
    if (!this.permits(session, action, resource, keys)) {
      throw accessDenied(session, action, resource);
    }
  }

  public reset(): void {
    this.principals.clear();
    this.sessions.clear();
    this.instanceProfiles.clear();
    this.managedPolicies.clear();
  }

  public route(request: HttpRequest, caller: Session): Operation {
    const { action, input } = queryParameters(request);
    const { account } = caller.principal;
    if (action === 'ListRoles') {
      onlyKnown(action, input, ['PathPrefix', 'Marker', 'MaxItems']);
      const prefix = input.PathPrefix ?? '/';
      const roles = [...this.principals.values()].filter((each) => each.kind === 'role' && each.account === account && each.path.startsWith(prefix));
      const start = Number(input.Marker ?? 0);
      const end = start + Math.min(this.pageSize, Number(input.MaxItems ?? 100));
      const more = end < roles.length;
      const page = { Roles: roles.slice(start, end).map(describe), IsTruncated: more, Marker: more ? end : undefined };
      return { action: 'iam:ListRoles', resource: '*', run: () => queryResult(action, page) };
    }
    if (action !== 'GetRole' && action !== 'GetUser') {
      throw new NotModelled(`iam:${action}`);
    }
    const noun = action.slice('Get'.length);
    const [kind, name] = [noun.toLowerCase(), input[`${noun}Name`]];
    const principal = this.named(kind, name, account);
    return {
      action: `iam:${action}`,
      resource: principal?.arn ?? `arn:aws:iam::${account}:${kind}/${name}`,
      run: () => {
        if (!principal) {
          throw new AwsError('NoSuchEntity', `The ${kind} with name ${name} cannot be found.`, 404);
        }
        return queryResult(action, { [noun]: describe(principal) });
      },
    };
  }

  private add(kind: 'role' | 'user', options: PrincipalOptions): Principal {
    const { name, path = '/', account = ACCOUNT, allow, trust = [], createdAt = new Date() } = options;
    if (this.named(kind, name, account)) {
      throw new AwsError('EntityAlreadyExists', `${kind} with name ${name} already exists.`, 409);
    }
    const policies = new Map<string, Statement[]>(allow ? [['allow', [{ Effect: 'Allow', Action: allow, Resource: '*' }]]] : []);
    const [arn, id] = [`arn:aws:iam::${account}:${kind}${path}${name}`, identifier(kind === 'role' ? 'AROA' : 'AIDA')];
    const principal = { kind, arn, account, path, name, id, createdAt, policies, trust, tags: {} };
    this.principals.set(nameKey(kind, name, account), principal);
    return principal;
  }
}

export function callerKeys({ principal, functionArn }: Session): ConditionKeys {
  const tags = Object.entries(principal.tags).map(([key, value]) => [`aws:PrincipalTag/${key}`, value]);
  return {
    'aws:PrincipalArn': principal.arn,
    'aws:PrincipalAccount': principal.account,
    'lambda:SourceFunctionArn': functionArn,
    ...Object.fromEntries(tags),
  };
}

export function accessDenied(session: Session, action: string, resource: string): AwsError {
  const code = /^(eks|logs|ssm):/.test(action) ? 'AccessDeniedException' : 'AccessDenied';
  return new AwsError(code, `User: ${session.arn} is not authorized to perform: ${action} on resource: ${resource}`, 403);
}

function describe({ kind, arn, path, name, id, createdAt }: Principal): object {
  const noun = kind === 'role' ? 'Role' : 'User';
  return { Path: path, [`${noun}Name`]: name, [`${noun}Id`]: id, Arn: arn, CreateDate: createdAt };
}

function nameKey(kind: string, name: string, account: string): string {
  return `${account} ${kind} ${name.toLowerCase()}`;
}

function identifier(prefix: string): string {
  return prefix + randomBytes(8).toString('hex').toUpperCase();
}

// Like a real one, it has characters that a URL must escape.
function secret(): string {
  return `${randomBytes(27).toString('base64')}+/==`;
}
