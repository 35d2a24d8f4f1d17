import { ResolvedApp } from './resolve';
import { principalKey } from '../../contract/arn';
import { Origin } from '../model/access';

export interface DeclaredPrincipal extends Required<Origin> {
  readonly arn: string;
}

/** The roles and users that an app creates, by `principalKey`. */
export function declaredPrincipals(app: ResolvedApp): Map<string, DeclaredPrincipal> {
  return new Map(app.resources.filter(({ Type }) => Type === 'AWS::IAM::Role' || Type === 'AWS::IAM::User').map(({ scope, logicalId, origin }) => {
    const arn: string = scope.resolve({ 'Fn::GetAtt': [logicalId, 'Arn'] });
    return [principalKey(arn), { ...origin, arn }];
  }));
}
