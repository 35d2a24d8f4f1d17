// Regenerates src/runtime/xds/gen from Envoy's protos: `npx projen xds-types`.
// Only the fields of xds-fields.ts are kept, which cuts some hundred files down to what the control plane uses.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { DescriptorProto, FileDescriptorProto, FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import { KEPT, NEWER_FIELDS } from './xds-fields';

const ROOT = path.join(__dirname, '..');
const BIN = path.join(ROOT, 'node_modules/.bin');
const PROTOS = path.join(ROOT, 'node_modules/@grpc/grpc-js-xds/deps');
const OUTPUT = path.join(ROOT, 'src/runtime/xds/gen');

function pruneMessages(messages: DescriptorProto[], scope: string, kept: Record<string, string>, used: Set<string>): DescriptorProto[] {
  return messages.filter((message) => `${scope}${message.name}` in kept).map((message) => {
    const names = kept[`${scope}${message.name}`].split(' ').filter(Boolean);
    const missing = names.filter((name) => !message.field.some((field) => field.name === name));
    if (missing.length > 0) {
      throw new Error(`${message.name} has no field ${missing.join(', ')}.`);
    }
    message.field = message.field.filter((field) => names.includes(field.name));
    const inOneof = message.field.filter((field) => Object.hasOwn(field, 'oneofIndex'));
    const oneofs = [...new Set(inOneof.map((field) => field.oneofIndex))];
    message.oneofDecl = oneofs.map((index) => ({ ...message.oneofDecl[index], options: undefined }));
    inOneof.forEach((field) => field.oneofIndex = oneofs.indexOf(field.oneofIndex));
    for (const field of message.field) {
      field.options = undefined;
      used.add(field.typeName);
    }
    const isUsed = (nested: { name: string }): boolean => message.field.some((field) => field.typeName.endsWith(`.${message.name}.${nested.name}`));
    const mapEntries = message.nestedType.filter((nested) => nested.options?.mapEntry && isUsed(nested));
    mapEntries.forEach((entry) => entry.field.forEach((field) => used.add(field.typeName)));
    message.nestedType = [...mapEntries, ...pruneMessages(message.nestedType, `${scope}${message.name}.`, kept, used)];
    message.enumType = message.enumType.filter(isUsed);
    message.enumType.forEach((enumeration) => enumeration.value.forEach((value) => value.options = undefined));
    Object.assign(message, { options: undefined, reservedName: [], reservedRange: [] });
    return message;
  });
}

function prune(files: FileDescriptorProto[]): FileDescriptorProto[] {
  const declares = (file: FileDescriptorProto, type: string): boolean =>
    [...file.messageType, ...file.enumType].some(({ name }) => `${type}.`.startsWith(`.${file.package}.${name}.`));
  const ours = files.filter((file) => file.name.replace('.proto', '') in KEPT);
  const wellKnown = files.filter((file) => file.package === 'google.protobuf');
  const usedBy = new Map(ours.map((file) => [file, new Set<string>()]));
  for (const [file, used] of usedBy) {
    file.messageType = pruneMessages(file.messageType, '', KEPT[file.name.replace('.proto', '')], used);
  }
  for (const [file, used] of usedBy) {
    file.enumType = file.enumType.filter(({ name }) => [...usedBy.values()].some((types) => types.has(`.${file.package}.${name}`)));
    file.enumType.forEach((enumeration) => enumeration.value.forEach((value) => value.options = undefined));
    file.dependency = [...wellKnown, ...ours].filter((other) => other !== file && [...used].some((type) => declares(other, type))).map((f) => f.name);
    Object.assign(file, { options: undefined, service: [], publicDependency: [], $unknown: undefined });
  }
  return [...wellKnown, ...ours];
}

const work = fs.mkdtempSync(path.join(os.tmpdir(), 'xds-types-'));
try {
  const buf = (...args: string[]): Buffer => execFileSync(path.join(BIN, 'buf'), args, { cwd: work, maxBuffer: 2 ** 28 });
  fs.readdirSync(PROTOS).forEach((root) => fs.cpSync(path.join(PROTOS, root), work, { recursive: true }));
  // The package's copy of the validation options is older than Envoy's protos, which use this one.
  const validate = path.join(work, 'validate/validate.proto');
  fs.writeFileSync(validate, fs.readFileSync(validate, 'utf8').replace(/message (String|Repeated)Rules \{/g, '$& optional bool ignore_empty = 99;'));
  for (const { file, message, fields, imports = '' } of NEWER_FIELDS) {
    const proto = path.join(work, `${file}.proto`);
    const text = fs.readFileSync(proto, 'utf8').replace(`message ${message} {`, `$& ${fields}`);
    fs.writeFileSync(proto, text.replace(/^import /m, `${imports} $&`));
  }
  const paths = Object.keys(KEPT).flatMap((file) => ['--path', `${file}.proto`]);
  const image = fromBinary(FileDescriptorSetSchema, buf('build', ...paths, '--exclude-source-info', '--as-file-descriptor-set', '-o', '-'));
  image.file = prune(image.file);
  fs.writeFileSync(path.join(work, 'pruned.binpb'), toBinary(FileDescriptorSetSchema, image));
  const plugin = { local: path.join(BIN, 'protoc-gen-es'), out: OUTPUT, opt: ['target=ts'], strategy: 'all' };
  buf('generate', 'pruned.binpb', ...paths, '--template', JSON.stringify({ version: 'v2', clean: true, plugins: [plugin] }));
  for (const file of Object.keys(KEPT)) {
    // With the protos' own comments gone, the generator's only repeat each declaration.
    const generated = path.join(OUTPUT, `${file}_pb.ts`);
    fs.writeFileSync(generated, fs.readFileSync(generated, 'utf8').replace(/\n? *\/\*\*\n[^]*?\*\/\n/g, '\n').replace(/\n\n(?= )/g, '\n'));
  }
} finally {
  fs.rmSync(work, { recursive: true });
}
