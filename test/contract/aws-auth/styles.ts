import { readAwsAuth } from '../../../integ/bed/aws/aws-auth';

export const A = 'arn:aws:iam::111122223333';
export const NODE = { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:bootstrappers', 'system:nodes'] };

export interface PlainRow {
  readonly arn: string;
  readonly username: string;
  readonly groups?: string[];
}

type Style = (rows: PlainRow[], field: string) => string;

const objects = (rows: PlainRow[], field: string) => rows.map(({ arn, ...rest }) => ({ [field]: arn, ...rest }));
const each = (rows: PlainRow[], lines: (row: PlainRow, index: number) => string[]) => rows.flatMap(lines).map((line) => `${line}\n`).join('');
const listed = (groups: string[] | undefined, head: string, indent: string) => (groups ? [head, ...groups.map((g) => `${indent}- ${g}`)] : []);

const guide: Style = (rows, field) => each(rows, ({ arn, username, groups }) =>
  [`- ${field}: ${arn}`, `  username: ${username}`, ...listed(groups, '  groups:', '    ')]);

/** The ways in which people and tools write a list of rows. */
export const STYLES: Record<string, Style> = {
  'the user guide': guide,
  'sorted fields, as EKS writes': (rows, field) => (rows.length === 0 ? '[]\n' : each(rows, ({ arn, username, groups }) =>
    [...listed(groups, '- groups:', '  '), `${groups ? ' ' : '-'} ${field}: ${arn}`, `  username: ${username}`])),
  'everything quoted, as Terraform writes': (rows, field) => each(rows, ({ arn, username, groups }) =>
    [`- "${field}": "${arn}"`, ...listed(groups?.map((g) => `"${g}"`), '  "groups":', '  '), `  "username": "${username}"`]),
  'one line of JSON, as the CDK writes': (rows, field) => JSON.stringify(objects(rows, field)),
  'indented JSON': (rows, field) => `${JSON.stringify(objects(rows, field), undefined, 2)}\n`,
  'odd letter case': (rows, field) => guide(rows, field.replace('arn', 'ARN')).replace(/groups:/g, 'Groups:').replace(/username:/g, 'userName:'),
  'comments everywhere': (rows, field) => `# managed by hand\n${each(rows, ({ arn, username, groups }, index) => [
    '', `# row ${index}`, `- ${field}: ${arn}   # who`, `  username: '${username}'`,
    ...listed(groups?.map((g) => `${g} # why`), '  groups: # what', '    '), '    # - system:masters',
  ])}# the end\n`,
  'flow rows': (rows, field) => each(rows, ({ arn, username, groups }) =>
    [`- { ${field}: "${arn}", username: "${username}"${groups ? `, groups: [ ${groups.join(', ')} ]` : ''} }`]),
  'a flow list with a trailing comma': (rows, field) => `[ # rows\n${objects(rows, field).map((row) => `  ${JSON.stringify(row)}, # one\n`).join('')}]\n`,
  'indented, with the dash on its own line': (rows, field) => each(rows, ({ arn, username, groups }) =>
    ['  -', `      ${field}: >-`, `        ${arn}`, `      username: ${username}`, `      groups: [${groups?.join(',') ?? ''}]`, '      team: blue']),
  'CRLF and a byte-order mark': (rows, field) => `\ufeff${guide(rows, field).replace(/\n/g, '\r\n')}`,
  'no final line break': (rows, field) => guide(rows, field).trimEnd(),
  'document markers': (rows, field) => `---\n${guide(rows, field)}...\n`,
};

/** What the test bed's model of the authenticator makes of it, which shares no code with the product. */
export function authenticatorView(data: Record<string, string>) {
  return readAwsAuth(Object.fromEntries(Object.entries(data).map(([key, text]) => [key, text.replace(/^\ufeff/, '')])));
}

export function dataIn(style: string, roles: PlainRow[], users: PlainRow[]): Record<string, string> {
  return { mapRoles: STYLES[style](roles, 'rolearn'), mapUsers: STYLES[style](users, 'userarn') };
}
