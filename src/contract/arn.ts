export const PARTITIONS: readonly string[] = ['aws', 'aws-cn', 'aws-us-gov', 'aws-iso', 'aws-iso-b', 'aws-iso-e', 'aws-iso-f', 'aws-eusc'];

/** Stands for a part of a string that is known only at deploy time. The rules accept it wherever it could turn out valid. */
export const UNKNOWN = '\u0000';

/** An IAM role, user or account root. Any part may hold `UNKNOWN`. */
export interface PrincipalArn {
  readonly partition: string;
  readonly account: string;
  readonly kind: 'role' | 'user' | 'root';
  /** Begins and ends with a slash. */
  readonly path: string;
  /** Empty for the root. */
  readonly name: string;
}

const EXAMPLE = 'arn:aws:iam::111122223333:role/name';

/** Parses the ARN of a principal, or says what is wrong with it and how to mend it. */
export function parsePrincipalArn(arn: string): PrincipalArn | { readonly problem: string } {
  const refuse = (why: string) => ({ problem: `'${shown(arn)}' ${why}` });
  const match = /^arn:([^:]*):([^:]*):([^:]*):([^:]*):(.*)$/s.exec(arn);
  if (!match) {
    return refuse(`is not an ARN. Give the ARN of an IAM role or user, such as ${EXAMPLE}`);
  }
  const [, partition, service, region, account, resource] = match;
  if (service === 'sts') {
    return refuse(`is an STS session, whose ARN has lost the role's path. Give the role's own ARN, such as ${EXAMPLE}`);
  }
  if (service !== 'iam' || region !== '') {
    return refuse(`is not an IAM ARN. Give the ARN of an IAM role or user, such as ${EXAMPLE}`);
  }
  if (!partition.includes(UNKNOWN) && !PARTITIONS.includes(partition)) {
    return refuse(`has the unknown partition '${partition}'. Use one of ${PARTITIONS.join(', ')}`);
  }
  if (!account.includes(UNKNOWN) && !isAccountId(account)) {
    return refuse(`has the account id '${account}'. Give all 12 digits`);
  }
  if (resource === 'root') {
    return { partition, account, kind: 'root', path: '/', name: '' };
  }
  const [, kind, path, name] = /^([^/]*)(\/(?:.*\/)?)([^/]*)$/s.exec(resource) ?? [];
  if (kind === 'group') {
    return refuse('is an IAM group, which cannot sign in. Grant a role that its members assume');
  }
  if (kind === 'instance-profile') {
    return refuse('is an instance profile. Give the ARN of the role inside it');
  }
  if (kind !== 'role' && kind !== 'user') {
    return refuse(`is neither a role nor a user. Give an ARN such as ${EXAMPLE}`);
  }
  if (resource.includes('*')) {
    return refuse(`has a wildcard, which EKS does not match. Name one ${kind}`);
  }
  if (!/^[\w+=,.@-]{1,64}$/.test(name.split(UNKNOWN).join('x')) || !/^[!-~]{1,512}$/.test(path.split(UNKNOWN).join('x'))) {
    return refuse(`has an invalid name or path. A ${kind}'s name is 1 to 64 letters, digits and _+=,.@-`);
  }
  return { partition, account, kind, path, name };
}

export function isAccountId(value: string): boolean {
  return /^\d{12}$/.test(value);
}

export function isServiceLinkedRole(arn: PrincipalArn): boolean {
  return arn.kind === 'role' && arn.path.startsWith('/aws-service-role/');
}

/** The ARN that aws-auth must hold: the authenticator sees a role without its path, and a user with it. */
export function awsAuthArn({ partition, account, kind, path, name }: PrincipalArn): string {
  const resource = kind === 'root' ? 'root' : `${kind}${kind === 'role' ? '/' : path}${name}`;
  return `arn:${partition}:iam::${account}:${resource}`;
}

/** The username that EKS gives a `STANDARD` entry that names none. */
export function defaultUsername(arn: PrincipalArn): string {
  return arn.kind === 'role' ? `arn:${arn.partition}:sts::${arn.account}:assumed-role/${arn.name}/{{SessionName}}` : awsAuthArn(arn);
}

/** A value as an error message shows it. */
export function shown(value: string): string {
  return value.split(UNKNOWN).join('<token>');
}

/** What IAM tells principals apart by: neither the path nor the letter case counts. Logical ids are made from this. */
export function principalIdentity(account: string, kind: string, name: string): string {
  return `${account}/${kind}/${name.toLowerCase()}`;
}

/** Equal for an access entry and an aws-auth row that are for one principal. It takes any text, since rows hold any. */
export function principalKey(arn: string): string {
  return arn.toLowerCase().replace(/^(arn:[^:]*:iam::[^:]*:role\/).*\//, '$1');
}
