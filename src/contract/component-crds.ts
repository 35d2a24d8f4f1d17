import {
  ADOPTION_POLICIES, COMPONENT_GROUP, COMPONENT_STATES, COMPONENT_VERSION, CRD_POLICIES, DELETE_POLICIES, FLUX_SOURCES, HOOK_STATES,
  MISSING_NAMESPACES_POLICIES, OPERATIONS, REVISION_STATES, UPDATE_POLICIES,
} from './component';
import { DNS_LABEL, DNS_SUBDOMAIN } from './dns';
import { DURATION_PATTERN } from './duration';

type Schema = Record<string, unknown>;

const text = (description: string, more: Schema = {}): Schema => ({ type: 'string', description, ...more });
const flag = (description: string): Schema => ({ type: 'boolean', description });
const integer = (description: string): Schema => ({ type: 'integer', format: 'int64', description });
const time = (description: string): Schema => text(description, { format: 'date-time' });
const choice = (description: string, values: readonly string[]): Schema => text(description, { enum: [...values] });
const duration = (description: string): Schema => text(description, { pattern: DURATION_PATTERN, maxLength: 32 });
const objectName = (description: string): Schema => text(description, { pattern: `^${DNS_SUBDOMAIN}$`, maxLength: 253 });
const namespaceName = (description: string): Schema => text(description, { pattern: `^(${DNS_LABEL})?$`, maxLength: 63 });
const list = (description: string, items: Schema): Schema => ({ type: 'array', description, items });
const map = (description: string, values: Schema): Schema => ({ type: 'object', description, additionalProperties: values });
const freeObject = (description: string): Schema => ({ 'type': 'object', description, 'x-kubernetes-preserve-unknown-fields': true });
const rule = (expression: string, message: string): Schema => ({ 'x-kubernetes-validations': [{ rule: expression, message }] });

function record(description: string, properties: Record<string, Schema>, required: string[] = []): Schema {
  return { type: 'object', description, properties, ...(required.length > 0 ? { required } : {}) };
}

function reference(description: string): Schema {
  return record(description, {
    namespace: namespaceName("Default: the Component's own. Another needs the operator's --allow-cross-namespace-refs."),
    name: objectName('Its name.'),
  }, ['name']);
}

function secretKey(description: string, defaults: string): Schema {
  return record(description, {
    name: objectName("A Secret in the Component's namespace."),
    key: text(`Default: the first of ${defaults}.`, { minLength: 1 }),
  }, ['name']);
}

function secretRef(description: string): Schema {
  return record(description, { name: objectName("A Secret in the Component's namespace.") }, ['name']);
}

function roleArn(purpose: string): Schema {
  const description = `The IAM role that the Component's service account assumes ${purpose}. Default: its annotation eks.amazonaws.com/role-arn.`;
  return text(description, { pattern: '^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]+$' });
}

function sourceSchema(): Schema {
  const login = secretRef('A Secret with username and password, bearerToken or .dockerconfigjson, and perhaps ca.crt.');
  const insecure = flag('Speak plain HTTP to the registry.');
  const range = text('The highest tag within a range of versions, such as 1.x.');
  const sources: Record<string, Schema> = {
    blueprint: reference('A Blueprint.'),
    httpRepository: record('A tar.gz archive on a host that the operator allows.', {
      url: text('Where the archive is.', { pattern: '^https?://' }),
      digestHeader: text('The response header that changes with the content. Default: ETag.'),
      revisionHeader: text('The response header that names the revision. Default: the digest header.'),
      secretRef: login,
    }, ['url']),
    helmRepository: record('A chart in a Helm repository.', {
      url: text('The repository.', { pattern: '^(https?|oci)://' }),
      chart: text("The chart's name.", { minLength: 1 }),
      version: text('A version, or a range as Helm reads it. Default: the highest that is no pre-release.'),
      secretRef: login,
      roleArn: roleArn('for ECR'),
      insecure,
    }, ['url', 'chart']),
    ociRepository: record('A chart or an artifact in an OCI registry.', {
      url: text('oci://HOST/REPOSITORY, with no tag.', { pattern: '^oci://' }),
      ref: record('The first that is set of digest, semver and tag counts. Default: the tag latest.', {
        tag: text('A tag.', { pattern: '^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,127}$' }),
        semver: range,
        digest: text("The manifest's digest.", { pattern: '^sha256:[0-9a-f]{64}$' }),
      }),
      secretRef: login,
      roleArn: roleArn('for ECR'),
      insecure,
    }, ['url']),
    gitRepository: record('A commit in a Git repository.', {
      url: text('The repository.', { pattern: '^https?://' }),
      ref: record('The first that is set of commit, semver, tag and branch counts. Default: the default branch.', {
        branch: text('A branch.', { pattern: '^[^ ~^:?*\\x00-\\x1f]+$', maxLength: 255 }),
        tag: text('A tag.', { pattern: '^[^ ~^:?*\\x00-\\x1f]+$', maxLength: 255 }),
        semver: range,
        commit: text('A whole hash.', { pattern: '^[0-9a-f]{40}$' }),
      }),
      secretRef: login,
    }, ['url']),
    s3Object: record('A tar.gz or zip archive in S3.', {
      bucket: text("The bucket's name.", { pattern: '^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$' }),
      key: text("The object's key.", { minLength: 1 }),
      region: text("The bucket's region.", { pattern: '^[a-z]{2,4}(-[a-z]+)+-[0-9]+$' }),
      versionId: text('Default: the latest.'),
      secretRef: secretRef('A Secret with accesskey and secretkey, instead of a role.'),
      roleArn: roleArn('to read it'),
    }, ['bucket', 'key', 'region']),
  };
  for (const [field, { kind }] of Object.entries(FLUX_SOURCES)) {
    sources[field] = reference(`The artifact of a Flux ${kind}.`);
  }
  const fields = Object.keys(sources);
  return {
    ...record('Where the Helm chart or the Kustomize folder comes from.', sources),
    ...rule(`${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')} == 1`, `give exactly one of ${fields.join(', ')}`),
  };
}

function postBuildSchema(): Schema {
  const target = ['group', 'version', 'kind', 'name', 'namespace', 'labelSelector', 'annotationSelector'];
  return record('Changes to the rendered objects: substitution, then patches and images.', {
    substitute: map('Variables for ${NAME}. They override those of substituteFrom.', { type: 'string' }),
    substituteFrom: list('Secrets whose keys are variables. A later one overrides an earlier one.', record('A Secret.', {
      name: objectName("A Secret in the Component's namespace."),
    }, ['name'])),
    patches: list('Kustomize patches.', record('A patch.', {
      patch: text('A strategic merge patch or a JSON patch.'),
      target: record('The objects to patch.', Object.fromEntries(target.map((field) => [field, { type: 'string' }]))),
    }, ['patch'])),
    images: list('Kustomize image replacements.', record('A replacement.', {
      name: text('The image to replace, without its tag.'),
      newName: text('Its new name.'),
      newTag: text('Its new tag.'),
      digest: text('Its new digest.'),
    }, ['name'])),
  });
}

function specSchema(): Schema {
  const spec = record('What to render, as whom, and where to apply it.', {
    sourceRef: sourceSchema(),
    path: text('The folder in the source. One with a Chart.yaml is a Helm chart; any other is built by Kustomize. Default: the root.'),
    digest: text('Wait until the source has this digest. For an HTTP archive, sha256:HEX is checked against its bytes.'),
    revision: text('Wait until the source has this revision.'),
    sticky: flag('Keep to one artifact until it is ready or times out, even if the source moves on.'),
    namespace: namespaceName("The release's namespace, and that of objects that name none. Default: the Component's own."),
    name: text("The release's name. Default: the Component's own."),
    serviceAccountName: text("The service account to act as, in the Component's own namespace.", {
      pattern: `^(${DNS_SUBDOMAIN})?$`,
      maxLength: 253,
    }),
    impersonation: record("The user and groups to act as. All but the namespace's own service accounts need the operator's allow-list.", {
      user: text("A user name. system:serviceaccount::NAME is an account in the Component's own namespace.", { minLength: 1 }),
      groups: list('Its groups.', { type: 'string', minLength: 1 }),
    }, ['user']),
    kubeConfig: record('Apply to another cluster.', {
      secretRef: secretKey('The Secret that holds the kubeconfig.', 'value, value.yaml and value.yml'),
    }, ['secretRef']),
    values: freeObject("The templates' values. They override those of valuesFrom."),
    valuesFrom: list('Secrets that hold values, merged in order.', secretKey('A Secret.', 'values, values.yaml and values.yml')),
    decryption: record('Decrypt the files and the values that SOPS encrypted.', {
      provider: text('sops, which is the default.', { pattern: '^(sops)?$' }),
      secretRef: secretRef('A Secret whose keys that end in .agekey hold age identities.'),
      roleArn: roleArn('for KMS'),
    }),
    templating: flag('Whether the files of a Kustomize folder are templates. Default: true.'),
    crds: choice("What to do with a chart's crds/. Update, the default, also upgrades those that this Component created.", CRD_POLICIES),
    disableHooks: flag("Run none of a chart's hooks."),
    ignore: list('Fields that others may change, such as the replicas of an autoscaled Deployment.', record('A rule.', {
      paths: list('JSON pointers.', { type: 'string', pattern: '^/[^,]+$' }),
      target: record('Default: every object.', Object.fromEntries(['group', 'kind', 'name', 'namespace'].map((field) => [field, { type: 'string' }]))),
    }, ['paths'])),
    rollback: record('Going back to an earlier revision.', {
      onFailure: flag('Go back to the last deployed revision when an upgrade fails or times out.'),
      toRevision: { ...integer('Stay at this revision of status.history, whatever the source and the values say.'), minimum: 1 },
    }),
    postBuild: postBuildSchema(),
    dependencies: list('Components that must be ready before this one is applied, and that are deleted after it.', reference('A Component.')),
    suspend: flag('Stop applying. Deletion still runs.'),
    requeueInterval: duration('How often to read and check everything again. Default: 10m.'),
    retryInterval: duration('The longest pause after a failure. Default: 1m, or requeueInterval if that is shorter.'),
    reapplyInterval: duration('How often to write unchanged objects again. Default: 60m.'),
    timeout: duration('When to report an error if the objects are not ready. Work goes on. Default: requeueInterval.'),
    adoptionPolicy: choice('Whether to take over objects that exist already.', ADOPTION_POLICIES),
    updatePolicy: choice('How to update objects.', UPDATE_POLICIES),
    deletePolicy: choice('Whether to delete objects that are no longer wanted.', DELETE_POLICIES),
    missingNamespacesPolicy: choice('Whether to create namespaces that are used but not rendered.', MISSING_NAMESPACES_POLICIES),
    additionalManagedTypes: list('Types that the Component installs indirectly. Their instances hold up its deletion.', record('A type.', {
      group: text('An API group, * or *.suffix.'),
      kind: text('A kind, or *.'),
    }, ['group', 'kind'])),
  }, ['sourceRef']);
  return {
    ...spec,
    ...rule("!has(self.impersonation) || !has(self.serviceAccountName) || self.serviceAccountName == ''",
      'give serviceAccountName or impersonation, not both'),
  };
}

function statusSchema(): Schema {
  const status = record('What the operator has done.', {
    observedGeneration: integer('The generation that this status describes.'),
    appliedGeneration: integer('The last generation that became ready.'),
    state: choice('The state, in a word.', COMPONENT_STATES),
    conditions: list('The Ready condition.', record('A condition.', {
      type: { type: 'string' },
      status: choice('Whether it holds.', ['True', 'False', 'Unknown']),
      reason: { type: 'string' },
      message: { type: 'string' },
      observedGeneration: integer('The generation that it describes.'),
      lastTransitionTime: time('When its status last changed.'),
    }, ['type', 'status'])),
    identity: text('The user that the operator last acted as. Absent: the operator itself.'),
    target: text('The API server that holds the objects. Absent: this cluster.'),
    revision: integer('Counts upgrades and rollbacks.'),
    processingDigest: text('A digest of the spec, the annotations, the source and the referenced Secrets.'),
    processingSince: time('When the clock of the timeout started.'),
    sourceRef: record('The source in use.', {
      artifact: record('Its artifact.', { url: { type: 'string' }, digest: { type: 'string' }, revision: { type: 'string' } }),
    }),
    lastAttemptedDigest: text("The source's digest at the last attempt."),
    lastAttemptedRevision: text("The source's revision at the last attempt."),
    lastAppliedDigest: text("The source's digest when the Component last became ready."),
    lastAppliedRevision: text("The source's revision when the Component last became ready."),
    lastAppliedAt: time('When the Component last became ready.'),
    history: list('Recent revisions, the newest first.', record('A revision.', {
      revision: integer('Its number.'),
      state: choice('A rollback can go to one that is Deployed or Superseded.', REVISION_STATES),
      operation: choice('What made it.', OPERATIONS),
      startedAt: time('When it was made.'),
      sourceRevision: text("The source's revision."),
      rolledBackTo: integer('The revision that a rollback copied.'),
      message: text('Why it failed, or why the operator rolled back.'),
    }, ['revision', 'state', 'operation'])),
    hooks: list("The progress of a chart's hooks.", record('The hooks of one event.', {
      event: text('Such as pre-upgrade.'),
      attempt: text('Names the inputs that the hooks were run for.'),
      digest: text('A digest of the hooks.'),
      state: choice('How they stand.', HOOK_STATES),
      done: integer('How many have succeeded.'),
      started: flag('Whether the next has been created.'),
      cleanedUp: flag('Whether their delete policies have been carried out.'),
      message: text('Why one failed.'),
    }, ['event', 'attempt', 'digest', 'state', 'done'])),
    inventoryVersion: integer('The format of the inventory.'),
    inventory: list('The objects that the Component owns. Each is listed before it is written.', freeObject('An object.')),
  });
  return {
    ...status,
    // It has one writer, so the API server is spared tracking the owner of each field at every write.
    'x-kubernetes-map-type': 'atomic',
    // Without this, a Component that no operator has seen yet would count as ready by the usual rules.
    'default': { observedGeneration: -1 },
  };
}

function definition(kind: string, description: string, properties: Record<string, Schema>, version: Schema): Schema {
  const singular = kind.toLowerCase();
  const envelope = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${singular}s.${COMPONENT_GROUP}` },
    spec: {
      group: COMPONENT_GROUP,
      scope: 'Namespaced',
      names: { kind, listKind: `${kind}List`, singular, plural: `${singular}s` },
      versions: [{
        name: COMPONENT_VERSION,
        served: true,
        storage: true,
        schema: { openAPIV3Schema: record(description, { ...envelope, ...properties }, ['spec']) },
        ...version,
      }],
    },
  };
}

/** The CustomResourceDefinitions of Component and Blueprint. */
export function componentCrds(): Record<string, unknown>[] {
  const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  return [
    definition('Component', 'A Helm chart or a Kustomize folder that the operator keeps applied.', { spec: specSchema(), status: statusSchema() }, {
      subresources: { status: {} },
      additionalPrinterColumns: [
        { name: 'State', type: 'string', jsonPath: '.status.state' },
        { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
        { name: 'Revision', type: 'string', jsonPath: '.status.lastAppliedRevision', priority: 1 },
        { name: 'Identity', type: 'string', jsonPath: '.status.identity', priority: 1 },
        { name: 'Message', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 },
        age,
      ],
    }),
    definition('Blueprint', 'The files of a Helm chart or a Kustomize folder, kept in the cluster.', {
      spec: record('The files.', {
        files: map('Text, by relative path.', { type: 'string' }),
        binaryFiles: map('Base64, by relative path.', { type: 'string', format: 'byte' }),
      }),
    }, { additionalPrinterColumns: [age] }),
  ];
}
