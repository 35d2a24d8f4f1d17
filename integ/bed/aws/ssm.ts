import type { Aws } from '.';
import { AwsError, HttpRequest, NotModelled, Operation, arnIn, jsonParameters, jsonResult } from './service';

/** Serves GetParameter. */
export class Ssm {
  public constructor(private readonly aws: Aws) {}

  public route(request: HttpRequest): Operation {
    const { action, input: { Name } } = jsonParameters(request);
    if (action !== 'GetParameter') {
      throw new NotModelled(`ssm:${action}`);
    }
    return {
      action: 'ssm:GetParameter',
      resource: arnIn(this.aws, 'ssm', `parameter/${Name.replace(/^\//, '')}`),
      run: () => {
        const Value = this.aws.parameter(Name);
        if (Value === undefined) {
          throw new AwsError('ParameterNotFound', `Parameter ${Name} not found.`);
        }
        return jsonResult({ Parameter: { Name, Type: 'String', Value, Version: 1 } });
      },
    };
  }
}
