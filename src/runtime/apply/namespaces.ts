import { ApiError, KubeClient, WriteOptions, isConflict } from '../kube';

/** Sends a write, and if its namespace is missing, creates that bare and sends it again. */
export async function creatingNamespace<T>(client: KubeClient, options: WriteOptions, send: () => Promise<T>): Promise<T> {
  try {
    return await send();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404 && error.details.kind === 'namespaces')) {
      throw error;
    }
    await client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: error.details.name } }, options)
      .catch((failure: unknown) => isConflict(failure) || Promise.reject(failure));
    return send();
  }
}
