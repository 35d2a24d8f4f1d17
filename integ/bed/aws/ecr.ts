import { AwsError, Environment, HttpRequest, NotModelled, Operation, arnIn, jsonParameters, jsonResult } from './service';

/** Repositories and the tags in them, as the CDK's publisher asks for them. It holds no layers. */
export class Ecr {
  /** The tags of each repository, by its name. */
  public readonly repositories = new Map<string, Set<string>>();

  public constructor(private readonly environment: Environment) {}

  public get registry(): string {
    return `${this.environment.account}.dkr.ecr.${this.environment.region}.amazonaws.com`;
  }

  public uri(name: string): string {
    return `${this.registry}/${name}`;
  }

  public create(name: string): string {
    if (this.repositories.has(name)) {
      throw new AwsError('RepositoryAlreadyExistsException', `The repository with name '${name}' already exists`);
    }
    this.repositories.set(name, new Set());
    return name;
  }

  public delete(name: string): void {
    if (this.repositories.get(name)?.size) {
      throw new AwsError('RepositoryNotEmptyException', `The repository with name '${name}' cannot be deleted because it still contains images`);
    }
    this.repositories.delete(name);
  }

  public tags(name: string): Set<string> {
    const tags = this.repositories.get(name);
    if (!tags) {
      throw new AwsError('RepositoryNotFoundException', `The repository with name '${name}' does not exist`);
    }
    return tags;
  }

  public route(request: HttpRequest): Operation {
    const { action, input } = jsonParameters(request);
    const name = input.repositoryName ?? input.repositoryNames?.[0];
    const answers: Record<string, () => object> = {
      GetAuthorizationToken: () => ({ authorizationData: [{ authorizationToken: btoa('AWS:bed'), proxyEndpoint: `https://${this.registry}` }] }),
      DescribeRepositories: () => this.tags(name) && { repositories: [{ repositoryName: name, repositoryUri: this.uri(name) }] },
      DescribeImages: () => {
        const [{ imageTag }] = input.imageIds;
        if (!this.tags(name).has(imageTag)) {
          throw new AwsError('ImageNotFoundException', `The image with tag '${imageTag}' does not exist within the repository '${name}'`);
        }
        return { imageDetails: [{ repositoryName: name, imageTags: [imageTag] }] };
      },
    };
    if (!answers[action]) {
      throw new NotModelled(`ecr:${action}`);
    }
    const resource = name === undefined ? '*' : arnIn(this.environment, 'ecr', `repository/${name}`);
    return { action: `ecr:${action}`, resource, run: () => jsonResult(answers[action]()) };
  }
}
