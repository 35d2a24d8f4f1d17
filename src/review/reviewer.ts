/** What `AccessReview` does. */
import type { CloudAssembly } from '@aws-cdk/cloud-assembly-api';
import { InputError } from './errors';
import { matchesGlob } from './glob';
import { sortedSet } from './model/access';
import { isNode } from './model/effective';
import { chooseClusters, clusterName } from './model/names';
import { stacksOf } from './read/assembly';
import { declaredAccess } from './read/declared';
import { ResolvedApp } from './read/resolve';
import { Answer, Identified, allUnread, can, findSubject, isCalled, unreadInWords, whoCan } from './rights/answers';
import { Authorizer } from './rights/authorizer';
import { Paths } from './rights/paths';
import { Question, parseQuestion, requestInWords } from './rights/question';
import { Request } from './rights/request';
import { inWords } from './words';

type ClusterAnswer = Answer & { readonly cluster: string };

export class Reviewer {
  private readonly authorizers: Authorizer[];

  constructor(assembly: object, { cluster: pattern, trust = [] }: { readonly cluster?: string; readonly trust?: string[] }) {
    if (!Array.isArray((assembly as CloudAssembly | undefined)?.artifacts)) {
      throw new InputError('That is not a cloud assembly. Give what app.synth() returns.');
    }
    const clusters = chooseClusters(declaredAccess(new ResolvedApp(stacksOf(assembly as CloudAssembly))), pattern, 'The app');
    this.authorizers = clusters.map((cluster) => new Authorizer({
      ...cluster,
      unread: cluster.unread.filter((each) => !trust.some((trusted) => matchesGlob(trusted, unreadInWords(each, cluster)))),
    }));
  }

  public unread(): string[] {
    return sortedSet(this.authorizers.flatMap(allUnread));
  }

  public whoCan(question: Question): ClusterAnswer[] {
    const request = this.parse(question);
    return this.authorizers.flatMap((authorizer) => inCluster(authorizer, whoCan(authorizer, request)));
  }

  public can(name: string, question: Question): ClusterAnswer {
    const request = this.parse(question);
    const answers = this.authorizers
      .flatMap((authorizer) => inCluster(authorizer, [withUnread(can(authorizer, name, findSubject(authorizer, name), request))]));
    return answers.find(({ answer }) => answer === 'yes') ?? answers.find(({ answer }) => answer === 'unknown') ?? answers[0];
  }

  public pathsToAdmin(): ClusterAnswer[] {
    return this.authorizers.flatMap((authorizer) =>
      inCluster(authorizer, new Paths(authorizer).routes().map(({ direct: _, ...route }) => ({ ...route, answer: 'yes' }))));
  }

  public assertCan(name: string, question: Question): void {
    const found = this.can(name, question);
    if (found.answer !== 'yes') {
      const verdict = found.answer === 'no' ? 'nothing allows that' : 'that is not certain';
      throw failure(`Expected that ${name} may ${requestInWords(this.parse(question))}, but ${verdict}.`, found.path.length > 0 ? [found] : []);
    }
  }

  public assertCannot(pattern: string, question: Question): void {
    const request = this.parse(question);
    const answers = this.authorizers.flatMap((authorizer) => {
      const matching = authorizer.subjects.filter((subject) => isCalled(subject, pattern));
      const subjects = matching.length > 0 ? matching : [findSubject(authorizer, pattern) ?? []].flat();
      return inCluster(authorizer, subjects.map((subject) => withUnread(can(authorizer, pattern, subject, request))));
    });
    if (answers.length === 0) {
      const names = this.authorizers.flatMap(({ principals }) => [...principals.values()].map(({ name }) => name));
      throw new InputError(`Nobody who gets in is called '${pattern}'. The principals are ${inWords(sortedSet(names), 20)}.`);
    }
    const wrong = answers.filter(({ answer }) => answer !== 'no');
    if (wrong.length > 0) {
      throw failure(`Expected that ${pattern} may not ${requestInWords(request)}.`, wrong);
    }
  }

  public assertOnly(allowed: string[], question: Question): void {
    const request = this.parse(question);
    const all = this.authorizers.flatMap(({ principals }) => [...principals.values()]);
    const nodes = new Set(all.filter(({ access }) => isNode(access)).map(({ name }) => name));
    const others = this.whoCan(question).filter(({ answer, principal }) => answer === 'yes' || !nodes.has(principal));
    this.expectOnly(allowed, `may ${requestInWords(request)}`, others, request);
  }

  public assertOnlyPathsToAdmin(allowed: string[]): void {
    this.expectOnly(allowed, 'can become a cluster admin', this.pathsToAdmin(), this.parse({ verb: '*', resource: '*' }));
  }

  /** AWS's add-ons bind only their own service accounts, which a user's test is not about. */
  private expectOnly(allowed: string[], what: string, answers: ClusterAnswer[], request: Request): void {
    const isAllowed = ({ principal, arn = '' }: Identified): boolean => allowed.some((pattern) => isCalled({ name: principal, access: { arn } }, pattern));
    const others = answers.filter((answer) => !isAllowed(answer));
    const unread = this.authorizers.flatMap((authorizer) => authorizer.unreadFor(request)
      .filter(({ onlyForServiceAccounts }) => !onlyForServiceAccounts).map((each) => unreadInWords(each, authorizer.cluster)));
    if (others.length + unread.length > 0) {
      throw failure(`Expected that ${allowed.length > 0 ? `only ${inWords(allowed)}` : 'nobody'} ${what}.`, others, unread);
    }
  }

  private parse(question: Question): Request {
    return parseQuestion(question, () => this.authorizers.flatMap(({ roles }) => roles.allRules));
  }
}

function inCluster({ cluster }: Authorizer, answers: Answer[]): ClusterAnswer[] {
  return answers.map((answer) => ({ ...answer, cluster: clusterName(cluster) }));
}

function withUnread({ unread, ...answer }: Answer & { readonly unread: string[] }): Answer {
  return { ...answer, path: [...answer.path, ...unread.map((what) => ({ text: `not read: ${what}`, declaredBy: [] }))] };
}

function failure(expectation: string, answers: ClusterAnswer[], unread: string[] = []): Error {
  return new Error([
    expectation,
    ...answers.flatMap(({ principal, cluster, answer, path }) => [
      `  ${principal} ${answer === 'yes' ? 'can' : 'might'}, in the cluster ${cluster}:`,
      ...path.map(({ text, declaredBy }) => `    ${text}${declaredBy.length > 0 ? `  [${declaredBy.join(', ')}]` : ''}`),
    ]),
    ...unread.map((what) => `  Not read: ${what}. If that grants nothing, name it in the option trust.`),
  ].join('\n'));
}
