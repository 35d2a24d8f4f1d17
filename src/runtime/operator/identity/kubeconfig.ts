import { CLUSTER_NAME } from '../../../contract/cluster-name';
import { KUBECONFIG_YAML, YamlError, YamlNode, plainData, readYaml } from '../../../contract/yaml';
import { HostAllowList } from '../hosts';
import { failed } from '../result';

/** What `aws eks get-token` would be asked for. The command itself is never run. */
export interface EksLogin {
  readonly clusterName: string;
  readonly region: string;
  readonly roleArn: string;
}

/** All that is kept of a tenant's kubeconfig. Nothing in it names a file or a program. */
export interface RemoteCluster {
  readonly server: string;
  readonly serverName?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly token?: string;
  readonly eksLogin?: EksLogin;
  readonly as?: string;
  readonly asGroups?: string[];
}

type Fields = Record<string, unknown>;
type Refuse = (problem: string) => never;

const CLUSTER_FIELDS = ['server', 'tls-server-name', 'certificate-authority-data', 'disable-compression', 'extensions'];
const USER_FIELDS = ['client-certificate-data', 'client-key-data', 'token', 'exec', 'as', 'as-groups', 'extensions'];
const INLINE = 'Put the content in the kubeconfig (kubectl config view --minify --flatten)';
const CREDENTIALS = 'Give a token, or client-certificate-data and client-key-data';
const REMEDIES = new Map([
  ['certificate-authority', INLINE],
  ['client-certificate', INLINE],
  ['client-key', INLINE],
  ['tokenFile', CREDENTIALS],
  ['token-file', CREDENTIALS],
  ['auth-provider', CREDENTIALS],
  ['username', CREDENTIALS],
  ['password', CREDENTIALS],
  ['insecure-skip-tls-verify', 'Give certificate-authority-data'],
]);

/**
 * Reads the current context of a tenant's kubeconfig. Any field outside the allow-list is refused.
 *
 * @param origin names the Secret in messages, which never quote a credential
 */
export function readKubeconfig(bytes: Buffer, origin: string, hosts: HostAllowList): RemoteCluster {
  const refuse: Refuse = (problem) => {
    throw failed('InvalidKubeconfig', `The kubeconfig in ${origin} ${problem}.`);
  };
  const config = parseDocument(bytes, refuse);
  const contexts = Array.isArray(config.contexts) ? config.contexts : [];
  const context = named(config, 'context', config['current-context'] || (contexts.length === 1 ? contexts[0]?.name : undefined), refuse);
  const cluster = allowListed(named(config, 'cluster', context.cluster, refuse), CLUSTER_FIELDS, refuse);
  const user = allowListed(named(config, 'user', context.user, refuse), USER_FIELDS, refuse);

  const text = (value: unknown, field: string): string | undefined => {
    const valid = value === undefined || (typeof value === 'string' && /^[ -~]+$/.test(value.trim()));
    return valid ? (value as string | undefined)?.trim() : refuse(`has a ${field} that is not one line of ASCII text`);
  };
  const pem = (fields: Fields, field: string): string | undefined => {
    const decoded = fields[field] === undefined ? undefined : Buffer.from(String(fields[field]), 'base64').toString();
    return decoded === undefined || decoded.includes('-----BEGIN ') ? decoded : refuse(`has a ${field} that is not PEM in base64`);
  };
  const groups = user['as-groups'];
  const remote: RemoteCluster = {
    server: serverOf(text(cluster.server, 'server'), hosts, refuse),
    serverName: text(cluster['tls-server-name'], 'tls-server-name'),
    ca: pem(cluster, 'certificate-authority-data'),
    cert: pem(user, 'client-certificate-data'),
    key: pem(user, 'client-key-data'),
    token: text(user.token, 'token'),
    eksLogin: user.exec === undefined ? undefined : eksLoginOf(user.exec, refuse),
    as: text(user.as, 'value of as'),
    asGroups: groups === undefined ? undefined : [groups].flat().map((group) => text(group, 'value of as-groups')!),
  };
  if (!remote.cert !== !remote.key || !(remote.cert || remote.token || remote.eksLogin)) {
    refuse(`has no complete credentials. ${CREDENTIALS}`);
  }
  if (remote.asGroups?.length && !remote.as) {
    refuse('has as-groups without as. Name the user too');
  }
  return remote;
}

function parseDocument(bytes: Buffer, refuse: Refuse): Fields {
  let document: YamlNode | undefined;
  try {
    [document] = readYaml(bytes, KUBECONFIG_YAML);
  } catch (error) {
    if (!(error instanceof YamlError)) {
      throw error;
    }
    const advice = error.kind === 'limit' ? '. Keep one context (kubectl config view --minify --flatten)' : '';
    refuse(`cannot be read: ${error.message}${advice}`);
  }
  if (!document) {
    refuse('is empty. Check the command that exported it');
  }
  return document.kind === 'map' ? plainData(document) as Fields : refuse('is not a YAML mapping. Check that it is not encoded in base64 twice');
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function named(config: Fields, section: string, name: unknown, refuse: Refuse): Fields {
  const entries = config[`${section}s`];
  const entry = Array.isArray(entries) && name ? entries.find((each) => each?.name === name)?.[section] : undefined;
  return isFields(entry) ? entry : refuse(`has no current ${section}. Check current-context and the names in that context`);
}

function isUnset(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && /^(~|null|false)?$/i.test(value));
}

function allowListed(fields: Fields, allowed: string[], refuse: Refuse): Fields {
  const given = Object.entries(fields).filter(([, value]) => !isUnset(value));
  for (const [field] of given.filter(([each]) => !allowed.includes(each))) {
    // A lost space or colon can turn a credential into a key.
    const shown = /^[a-zA-Z-]{1,32}$/.test(field) ? `'${field}'` : 'an unknown field';
    refuse(`uses ${shown}, which is not allowed. ${REMEDIES.get(field) ?? 'Remove it'}`);
  }
  return Object.fromEntries(given);
}

function serverOf(server: string | undefined, hosts: HostAllowList, refuse: Refuse): string {
  const url = server && URL.canParse(server) ? new URL(server) : undefined;
  if (url?.protocol !== 'https:' || url.username || url.password || url.search || url.hash) {
    return refuse('must have a server that is an https URL with no user name, password or query');
  }
  if (!hosts.allows(url)) {
    refuse(`names the server ${url.host}, which is not allowed. Have the operator started with ${hosts.flag} ${url.host}`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** Recognises what `aws eks update-kubeconfig --role-arn` writes. */
function eksLoginOf(exec: unknown, refuse: Refuse): EksLogin {
  const { command, args, env } = isFields(exec) ? exec : {} as Fields;
  const words = Array.isArray(args) ? args.flatMap((arg) => String(arg).split(/(?<=^--[a-z-]+)=/)) : [];
  const take = (flag: string): string | undefined => (words.includes(flag) ? words.splice(words.indexOf(flag), 2)[1] : undefined);
  const [clusterName, region, roleArn] = [take('--cluster-name'), take('--region'), take('--role-arn') ?? take('--role'), take('--output')];
  if (command !== 'aws' || words.join(' ') !== 'eks get-token' || !(isUnset(env) || (Array.isArray(env) && env.length === 0))) {
    refuse(`uses 'exec', which is not allowed: the operator runs no command. ${CREDENTIALS}. `
      + 'For EKS, give aws eks get-token with --cluster-name, --region, --role-arn and no env, which is built in');
  }
  if (!CLUSTER_NAME.test(clusterName ?? '') || !/^[a-z]{2,4}(-[a-z]+)+-\d+$/.test(region ?? '')
    || !/^arn:aws[a-z-]*:iam::\d{12}:role\/[!-~]+$/.test(roleArn ?? '')) {
    refuse("uses 'exec' with aws eks get-token, which needs a valid --cluster-name, --region and --role-arn here: "
      + "the operator's own AWS credentials are never used");
  }
  return { clusterName: clusterName!, region: region!, roleArn: roleArn! };
}
