/** `who-can`, `can` and `paths`. */
import { Command } from 'commander';
import { CliError, EXIT } from './errors';
import { LiveOptions, addLiveOptions, asJson, formatOption } from './options';
import { parsePrincipalArn } from '../contract/arn';
import { AnsweredCluster, answersText, routesText } from './output/answers';
import { painter } from './output/terminal';
import { readClusters } from './sources/clusters';
import type { Depth } from './sources/live-objects';
import { chooseClusters, headingOf } from '../review/model/names';
import {
  allUnread, can, findSubject, isNamed, placesFinder, similarPrincipals, unreadInWords, whoCan, whoCanByListing, whoCanSomewhere,
} from '../review/rights/answers';
import { Authorizer } from '../review/rights/authorizer';
import { Paths } from '../review/rights/paths';
import { parseQuestion, requestInWords } from '../review/rights/question';
import { Request } from '../review/rights/request';
import { isCalled } from '../review/rights/subjects';
import { inWords } from '../review/words';

interface QuestionOptions extends LiveOptions {
  readonly format: string;
  readonly in?: string;
  readonly namespace?: string;
  readonly subresource?: string;
  readonly all?: boolean;
  readonly indirect?: boolean;
}

const DIRECTORY = 'a cloud assembly (default: cdk.out); with --cluster, it names the constructs';
const RESOURCE = 'as for kubectl auth can-i: secrets, deploy, widgets.example.com, configmaps/aws-auth, pods/exec or /metrics';

export function addQuestions(program: Command): void {
  withRequest(program.command('who-can'))
    .description('List everyone who may do something, each with the path to the rule')
    .option('--indirect', 'also list those who can come to act as someone who may, as by running a pod')
    .option('--all', "also list the control plane's own users and service accounts")
    .addHelpText('after', `
Examples:
  eks-access who-can get secrets cdk.out -n payments
  eks-access who-can create pods/exec -n shop --cluster prod
  eks-access who-can '*' '*' cdk.out`)
    .action(runWhoCan);

  withRequest(program.command('can').argument('<principal>', 'an ARN, a role or user name, a construct path, or system:serviceaccount:NS:NAME'))
    .description('Say whether someone may do something. It exits 0 for yes, 1 for no, and 4 if something unread could decide it')
    .addHelpText('after', `
Examples:
  eks-access can arn:aws:iam::111122223333:role/dev get secrets cdk.out -n shop
  eks-access can system:serviceaccount:shop:api list pods -n shop --cluster prod`)
    .action(runCan);

  withSource(program.command('paths'))
    .description('Show who can become a cluster admin, or reach an IAM role, in one step or several')
    .option('--to-role <role>', "an IAM role's ARN, name or construct path, in which * stands for any text")
    .option('--principal <name>', 'only those of this name or ARN, in which * stands for any text')
    .addHelpText('after', `
Examples:
  eks-access paths cdk.out
  eks-access paths --to-role '*' --cluster prod`)
    .action(runPaths);
}

function withRequest(command: Command): Command {
  return withSource(command.argument('<verb>', 'such as get, list, create or impersonate').argument('<resource>', RESOURCE))
    .option('-n, --namespace <name>', 'the namespace; without it, the question is about the whole cluster')
    .option('--subresource <name>', 'such as log or scale');
}

function withSource(command: Command): Command {
  return addLiveOptions(command.argument('[dir]', DIRECTORY))
    .option('--in <name>', "only the assembly's cluster of this name, or ACCOUNT/REGION/NAME; * stands for any text")
    .addOption(formatOption('text', 'json'));
}

async function runWhoCan(verb: string, resource: string, directory: string | undefined, options: QuestionOptions): Promise<void> {
  const authorizers = await read(directory, options, options.indirect ? 'paths' : 'rights');
  const request = requestOf(authorizers, verb, resource, options);
  print(request, options, authorizers.map((authorizer) => ({
    ...headingOf(authorizer.cluster),
    answers: whoCan(authorizer, request, options.all),
    inSomeNamespaces: whoCanSomewhere(authorizer, request),
    indirect: options.indirect ? new Paths(authorizer).routesToRight(request) : undefined,
    notes: namespaceNotes(authorizer, request),
    byListing: whoCanByListing(authorizer, request),
    unread: authorizer.unreadFor(request).map((each) => unreadInWords(each, authorizer.cluster)),
  })));
}

async function runCan(name: string, verb: string, resource: string, directory: string | undefined, options: QuestionOptions): Promise<void> {
  if (name.startsWith('arn:') && !/^arn:[^:]*:sts::\d{12}:assumed-role\/[^/]+\/./.test(name)) {
    const parsed = parsePrincipalArn(name);
    if ('problem' in parsed) {
      throw new CliError(`${parsed.problem}.`);
    }
  }
  const authorizers = await read(directory, options, 'paths');
  const request = requestOf(authorizers, verb, resource, options);
  const clusters = await Promise.all(authorizers.map(async (authorizer): Promise<AnsweredCluster> => {
    const subject = findSubject(authorizer, name);
    const { unread, ...answer } = can(authorizer, name, subject, request);
    const path = subject && answer.answer !== 'yes' ? new Paths(authorizer).pathToAdmin(subject.key) : [];
    const pathToAdmin = path.length > 0 ? path : undefined;
    const places = subject && answer.answer !== 'yes' ? placesFinder(authorizer, request)(subject) : [];
    const notes = [
      ...namespaceNotes(authorizer, request),
      ...places.length > 0 ? [`It may in ${inWords(places, 5)}. Ask with -n.`] : [],
      ...subject ? [] : await strangerNotes(authorizer, name, options),
    ];
    return { ...headingOf(authorizer.cluster), answers: [answer], getsIn: subject !== undefined, pathToAdmin, notes, unread };
  }));
  const answer = (['yes', 'unknown'] as const).find((each) => clusters.some(({ answers }) => answers[0].answer === each)) ?? 'no';
  print(request, options, clusters, answer);
  process.exitCode = { yes: EXIT.ok, no: EXIT.findings, unknown: EXIT.unknown }[answer];
}

async function runPaths(directory: string | undefined, options: QuestionOptions & { toRole?: string; principal?: string }): Promise<void> {
  const { toRole, principal = '*' } = options;
  const clusters = (await read(directory, options, 'paths')).map((authorizer) => {
    const paths = new Paths(authorizer);
    const roles = toRole === undefined ? [undefined] : paths.roles.filter((role) => isCalled(role, toRole));
    const goals = roles.map((role) => ({
      role: role?.name,
      routes: paths.routes(role?.key, (subject) => isCalled(subject, principal)),
    }));
    return { ...headingOf(authorizer.cluster), goals, unread: allUnread(authorizer) };
  });
  process.stdout.write(options.format === 'json' ? asJson({ clusters }) : routesText(clusters, options, painter(process.stdout)));
}

async function read(directory: string | undefined, options: QuestionOptions, depth: Depth): Promise<Authorizer[]> {
  if (options.awsAuth !== undefined && options.cluster === undefined) {
    throw new CliError('--aws-auth goes with --cluster.');
  }
  const clusters = chooseClusters(await readClusters(directory, options, depth), options.in, directory ?? 'cdk.out');
  return clusters.map((cluster) => new Authorizer(cluster));
}

function namespaceNotes(authorizer: Authorizer, { namespace }: Request): string[] {
  return namespace === undefined || isNamed(authorizer, namespace) ? [] : [`Nothing that was read names the namespace ${namespace}. Check its spelling.`];
}

/** A misspelt principal gets the same answer as one who has been removed. */
async function strangerNotes(authorizer: Authorizer, name: string, options: QuestionOptions): Promise<string[]> {
  const similar = similarPrincipals(authorizer, name);
  const asked = { ...authorizer.cluster, entries: [{ arn: name, groups: [], policies: [] }], rows: [] };
  const iam = options.cluster === undefined ? undefined : await (await import('./sources/iam')).readIamOrWarn(asked, options);
  return [
    ...iam?.(name) === 'gone' ? ['IAM has no such principal.'] : [],
    ...similar.length > 0 ? [`These get in, and have a similar name: ${inWords(similar, 5)}.`] : [],
  ];
}

function requestOf(authorizers: Authorizer[], verb: string, resource: string, { namespace, subresource }: QuestionOptions): Request {
  return parseQuestion({ verb, resource, namespace, subresource }, () => authorizers.flatMap(({ roles }) => roles.allRules));
}

function print(request: Request, { format }: QuestionOptions, clusters: AnsweredCluster[], answer?: string): void {
  const question = requestInWords(request);
  process.stdout.write(format === 'json' ? asJson({ question, request, answer, clusters }) : answersText(question, clusters, painter(process.stdout)));
}
