/** Short ways to write RBAC objects. A name with a slash is in that namespace. */
const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = `${apiGroup}/v1`;

function header(kind: string, place: string) {
  const [name, namespace] = place.split('/').reverse();
  return { apiVersion, kind: namespace ? kind : `Cluster${kind}`, metadata: { namespace, name } };
}

/** Verbs, resources and names are separated by spaces. */
export function rule(verbs: string, resources: string, group = '', names?: string) {
  return { verbs: verbs.split(' '), apiGroups: [group], resources: resources.split(' '), resourceNames: names?.split(' ') };
}

export function rbacRole(place: string, ...rules: object[]) {
  return { ...header('Role', place), rules };
}

/** The role is `KIND/NAME`. A subject is `User/NAME`, `Group/NAME` or `ServiceAccount/NAMESPACE/NAME`. */
export function binding(place: string, role: string, ...subjects: string[]) {
  const [kind, name] = role.split(/\/(.*)/);
  return {
    ...header('RoleBinding', place),
    roleRef: { apiGroup, kind, name },
    subjects: subjects.map((subject) => {
      const [type, rest] = subject.split(/\/(.*)/);
      return type === 'ServiceAccount' ? { kind: type, namespace: rest.split('/')[0], name: rest.split('/')[1] } : { apiGroup, kind: type, name: rest };
    }),
  };
}
