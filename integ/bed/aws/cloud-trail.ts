import { HttpRequest, NotModelled, Operation, jsonParameters, jsonResult } from './service';

/** The `cdk` CLI looks here for the cause of a failure. CloudTrail takes minutes to deliver an event, so it has none yet. */
export const cloudTrail = {
  route(request: HttpRequest): Operation {
    const { action } = jsonParameters(request);
    if (action !== 'LookupEvents') {
      throw new NotModelled(`cloudtrail:${action}`);
    }
    return { action: 'cloudtrail:LookupEvents', resource: '*', run: () => jsonResult({ Events: [] }) };
  },
};
