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
import { Answer, allUnread, can, findSubject, placesFinder, unreadInWords, whoCan } from './rights/answers';
import { Authorizer } from './rights/authorizer';
import { Paths, Route } from './rights/paths';
import { Question, parseQuestion, requestInWords } from './rights/question';
import { Request } from './rights/request';
import { Subject, isCalled } from './rights/subjects';
import { inWords } from './words';

type ClusterAnswer = Answer & { readonly cluster: string };

type Asked = Question & { readonly indirect?: boolean };

const OPTIONS = ['namespace', 'subresource', 'indirect'];
const EVERYTHING = { verb: '*', resource: '*' };

/** JavaScript lets anything through, and an option that is dropped would let an assertion pass. */
export function questionOf(verb: string, resource: string, options: object): Asked {
  if (typeof options !== 'object' || Object.keys(options).some((key) => !OPTIONS.includes(key))) {
    throw new InputError(`${JSON.stringify(options)} are not the options of a question. Give an object with any of ${inWords(OPTIONS)}.`);
  }
  return { ...options, verb, resource };
}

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

  public whoCan(question: Asked): ClusterAnswer[] {
    const request = this.parse(question);
    return this.authorizers.flatMap((authorizer) =>
      inCluster(authorizer, [...whoCan(authorizer, request), ...question.indirect ? asAnswers(new Paths(authorizer).routesToRight(request)) : []]));
  }

  public can(name: string, question: Question): ClusterAnswer {
    const request = this.parse(question);
    const answers = this.authorizers
      .flatMap((authorizer) => inCluster(authorizer, [withUnread(can(authorizer, name, findSubject(authorizer, name), request))]));
    return answers.find(({ answer }) => answer === 'yes') ?? answers.find(({ answer }) => answer === 'unknown') ?? answers[0];
  }

  public pathsToAdmin(keep?: (subject: Subject) => boolean): ClusterAnswer[] {
    return this.authorizers.flatMap((authorizer) => inCluster(authorizer, asAnswers(new Paths(authorizer).routes(undefined, keep))));
  }

  public assertCan(name: string, question: Question): void {
    const found = this.can(name, question);
    if (found.answer !== 'yes') {
      const verdict = found.answer === 'no' ? 'nothing allows that' : 'that is not certain';
      throw failure(`Expected that ${name} may ${requestInWords(this.parse(question))}, but ${verdict}.`, found.path.length > 0 ? [found] : []);
    }
  }

  public assertCannot(pattern: string, question: Asked): void {
    const request = this.parse(question);
    const named = this.authorizers.map((authorizer) => {
      const matching = authorizer.subjects.filter((subject) => isCalled(subject, pattern));
      return matching.length > 0 ? matching : [findSubject(authorizer, pattern) ?? []].flat();
    });
    if (named.flat().length === 0) {
      const names = this.authorizers.flatMap(({ principals }) => [...principals.values()].map(({ name }) => name));
      throw new InputError(`Nobody who gets in is called '${pattern}'. The principals are ${inWords(sortedSet(names), 20)}.`);
    }
    const wrong = this.authorizers.flatMap((authorizer, index) => inCluster(authorizer, [
      ...anywhere(authorizer, named[index], request).map(withUnread).filter(({ answer }) => answer !== 'no'),
      ...question.indirect ? asAnswers(new Paths(authorizer).routesToRight(request, (subject) => isCalled(subject, pattern))) : [],
    ]));
    if (wrong.length > 0) {
      throw failure(`Expected that ${pattern} may not ${inAnyPlace(request)}.`, wrong);
    }
  }

  public assertOnly(allowed: string[], question: Asked): void {
    const request = this.parse(question);
    const isOther = otherThan(allowed);
    const others = this.authorizers.flatMap((authorizer) => {
      const subjects = authorizer.subjects.filter(isOther);
      const answers = anywhere(authorizer, subjects, request)
        .filter(({ answer, path }, index) => answer === 'yes' || (path.length > 0 && !isNode(subjects[index].access)));
      return inCluster(authorizer, [...answers, ...question.indirect ? asAnswers(new Paths(authorizer).routesToRight(request, isOther)) : []]);
    });
    this.expectOnly(allowed, `may ${inAnyPlace(request)}`, others, request);
  }

  public assertOnlyAdmins(allowed: string[]): void {
    const request = this.parse(EVERYTHING);
    const others = this.authorizers.flatMap((authorizer) => inCluster(authorizer, authorizer.subjects.filter(otherThan(allowed))
      .map((subject) => ({ subject, ...can(authorizer, subject.name, subject, request) }))
      .filter(({ subject, answer, path }) => answer === 'yes' || (path.length > 0 && !isNode(subject.access)))));
    this.expectOnly(allowed, 'may do anything, as a cluster admin', others, request);
  }

  public assertOnlyPathsToAdmin(allowed: string[]): void {
    this.expectOnly(allowed, 'can become a cluster admin', this.pathsToAdmin(otherThan(allowed)), this.parse(EVERYTHING));
  }

  /** AWS's add-ons bind only their own service accounts, which a user's test is not about. */
  private expectOnly(allowed: string[], what: string, others: ClusterAnswer[], request: Request): void {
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

/** Each subject's answer. Without a namespace, a right in any one counts, since that is what the author of a test fears. */
function anywhere(authorizer: Authorizer, subjects: Subject[], request: Request): ReturnType<typeof can>[] {
  const placesOf = placesFinder(authorizer, request);
  return subjects.map((subject) => {
    const namespace = authorizer.match(subject, request)?.certain ? undefined : placesOf(subject)[0];
    return can(authorizer, subject.name, subject, namespace === undefined ? request : { ...request, namespace });
  });
}

function inAnyPlace(request: Request): string {
  return requestInWords(request).replace(/ in the whole cluster$/, ' anywhere');
}

function otherThan(patterns: string[]): (subject: Subject) => boolean {
  return (subject) => !subject.builtIn && !patterns.some((pattern) => isCalled(subject, pattern));
}

function asAnswers(routes: Route[]): Answer[] {
  return routes.map(({ principal, kind, arn, path }) => ({ principal, kind, arn, path, answer: 'yes' }));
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
