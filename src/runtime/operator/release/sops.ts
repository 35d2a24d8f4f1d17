import * as path from 'node:path';
import { isWithin } from './layout';
import { describeRef, refOf, toJson } from '../../kube';
import { Access } from '../controller/access';
import { Pass } from '../controller/pass';
import { KmsKey, RenderError, RenderedObject, Renderer, Source, TaskRequest } from '../generate';
import { mask } from '../generate/mask';
import { AwsIdentity } from '../identity/aws';
import { Connection } from '../identity/connections';
import { failed } from '../result';
import { SourceFiles } from '../sources/archive';

const CIPHERTEXT = /ENC\[AES256_GCM,data:[^,\]]*,iv:[^,\]]+,tag:[^,\]]+,type:\w+\]/;
/** The MAC that ends every encrypted file, in YAML, JSON, env and INI. */
const MAC = /^\s*(sops_mac=|mac\s*[:=]\s*['"]?)ENC\[AES256_GCM,|"mac"\s*:\s*"ENC\[AES256_GCM,/m;
const KMS_KEY = /^arn:aws[a-z-]*:kms:([a-z0-9-]+):/;
const TIMEOUT_MS = 20_000;

/** Decrypts, for one render, what SOPS encrypted. Without `spec.decryption` it has no keys. */
export class Decryption {
  /** Every value that was encrypted. */
  public readonly secrets: string[] = [];

  /** What to say if a render fails on one of these files. The renderer's own message would mislead, or quote a secret. */
  private readonly suspects = new Map<string, string>();
  private ageKeys?: string[];
  private readonly identities = new Map<string, AwsIdentity>();

  public constructor(
    private readonly pass: Pass,
    private readonly local: Connection,
    private readonly parts: { readonly access: Access; readonly renderer: Renderer },
  ) {}

  public async values(bytes: Buffer, origin: string): Promise<Buffer> {
    if (!isEncrypted(bytes)) {
      return bytes;
    }
    if (!this.pass.component.spec.decryption) {
      throw failed('DecryptionFailed', `${origin} is encrypted with SOPS. Give spec.decryption.`);
    }
    return this.decrypt(bytes, 'values.json', origin);
  }

  /** A repository may hold other teams' files, so only those in `folder` must open. */
  public async source(source: Source, folder: string): Promise<Source> {
    const all = this.pass.component.spec.decryption ? [...source.files].map(([name, content]) => [name, bufferOf(content)] as const) : [];
    if (!all.some(([, content]) => isEncrypted(content))) {
      return source;
    }
    const files = new SourceFiles('The source');
    for (const [name, content] of all) {
      try {
        const plain = isEncrypted(content) ? await this.decrypt(content, name, `The file ${name}`) : content;
        files.add(name, plain);
        if (plain !== content && plain.includes('{{') && !content.includes('{{')) {
          this.suspects.set(name, `The file ${name} fails as a template, and a decrypted value in it holds {{. `
            + 'Set spec.templating: false, or move the value to valuesFrom.');
        }
      } catch (error) {
        if (isWithin(folder, name) || !((error as Error).cause instanceof RenderError)) {
          throw error;
        }
        this.suspects.set(name, (error as Error).message);
      }
    }
    return files.source();
  }

  /** The better error for a render that failed on a file which was encrypted. */
  public explain(error: unknown): unknown {
    const isNamed = (name: string): boolean =>
      error instanceof RenderError && [name, mask(name, this.secrets)].some((each) => error.message.includes(each));
    const suspect = [...this.suspects].find(([name]) => isNamed(path.posix.basename(name)));
    return suspect ? failed('DecryptionFailed', suspect[1]) : error;
  }

  private async decrypt(data: Buffer, name: string, origin: string): Promise<Buffer> {
    const { component, signal } = this.pass;
    const input = { name, ageKeys: await this.readAgeKeys() };
    const request: TaskRequest = { task: 'decrypt', input, data, kms: (key) => this.openKey(key), tenant: component.metadata.namespace, signal };
    try {
      const { content, secrets } = await this.parts.renderer.task<{ content: string | null; secrets: string[] }>(request);
      secrets.forEach((secret) => this.secrets.push(secret));
      return Buffer.from(content ?? '', 'base64');
    } catch (cause) {
      const refused = cause instanceof RenderError && cause.reason === 'Invalid';
      throw refused ? failed('DecryptionFailed', `${origin} cannot be decrypted: ${cause.message}.`, { cause }) : cause;
    }
  }

  private async readAgeKeys(): Promise<string[]> {
    const name = this.pass.component.spec.decryption?.secretRef?.name;
    if (name && !this.ageKeys) {
      const { data } = await this.parts.access.secret(this.pass, this.local, name);
      this.ageKeys = Object.keys(data).filter((key) => key.endsWith('.agekey')).map((key) => Buffer.from(data[key], 'base64').toString());
    }
    return this.ageKeys ?? [];
  }

  private async openKey({ arn, context, enc, role }: KmsKey): Promise<{ key: string } | { problem: string }> {
    const region = KMS_KEY.exec(arn)?.[1];
    if (!region) {
      return { problem: 'that is not the ARN of a key' };
    }
    const roleArn = this.pass.component.spec.decryption?.roleArn ?? role;
    const id = `${region} ${roleArn}`;
    const { DecryptCommand, KMSClient } = await import('@aws-sdk/client-kms');
    try {
      const identity = this.identities.get(id) ?? new AwsIdentity(this.local, region, roleArn);
      this.identities.set(id, identity);
      const kms = new KMSClient({ region, credentials: await identity.credentials() });
      const command = new DecryptCommand({ KeyId: arn, CiphertextBlob: Buffer.from(enc, 'base64'), EncryptionContext: context });
      const { Plaintext } = await kms.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) }).finally(() => kms.destroy());
      return { key: Buffer.from(Plaintext!).toString('base64') };
    } catch (error) {
      return { problem: (error as Error).message };
    }
  }
}

/** Throws if an object holds what SOPS encrypted. A SopsSecret is meant to: its own controller decrypts it. */
export function refuseCiphertext(objects: readonly RenderedObject[]): void {
  for (const object of objects.filter(({ kind }) => kind !== 'SopsSecret')) {
    const encoded = Object.values((object.kind === 'Secret' ? object.data : object.binaryData) ?? {});
    const texts = [toJson(object), ...encoded.map((value) => Buffer.from(String(value), 'base64').toString())];
    if (texts.some((text) => CIPHERTEXT.test(text))) {
      const name = describeRef(refOf({ ...object, metadata: { name: '', ...object.metadata } }));
      throw failed('DecryptionFailed', `${name} holds a value that SOPS encrypted. Give spec.decryption, and keep the file as sops wrote it, `
        + 'in the source or in a Secret of valuesFrom.');
    }
  }
}

function isEncrypted(content: Buffer): boolean {
  const text = content[0] === 0xFF && content[1] === 0xFE ? content.toString('utf16le') : content;
  return text.includes('ENC[AES256_GCM,') && MAC.test(text.toString().replace(/\s+/g, (space) => space.includes('\n') ? '\n' : ' '));
}

function bufferOf(content: Uint8Array | string): Buffer {
  return typeof content === 'string' ? Buffer.from(content) : Buffer.from(content.buffer, content.byteOffset, content.length);
}
