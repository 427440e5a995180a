import { type BigIntStats, constants } from "node:fs";
import { type FileHandle, lstat, open, realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { CellConfig } from "../../config/cell-schema.ts";
import type { Folder } from "../../config/device-tools-schema.ts";

/** The model is told its message, which holds no path of the host. */
export class Refusal extends Error {}

export type Place = { folder: Folder; names: string[] };

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const maxDepth = 32;

/** Hidden files hold keys and start-up scripts. The other characters are separators somewhere, or forge a listing. */
export function isPlainName(name: string): boolean {
  return !/^\.|[\p{Cc}\p{Cf}\\]/u.test(name) && !(process.platform === "win32" && name.includes(":"));
}

/** Reads FOLDER/NAME/…, or returns what is wrong with it. With one folder, its name may be left out. */
export function placeOf(folders: Folder[], path: string): Place | string {
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  if (!names.every(isPlainName) || names.length > maxDepth)
    return `A path has up to ${maxDepth} names, and none that starts with a dot or holds a control character or a backslash.`;
  const folder = folders.find(({ name }) => name === names[0]);
  if (folder) return { folder, names: names.slice(1) };
  const [only, ...others] = folders;
  if (only && others.length === 0 && !path.startsWith("/")) return { folder: only, names };
  return `A path must start with one of: ${folders.map(({ name }) => `${name}/`).join(", ")}`;
}

export function pathOf({ folder, names }: Place): string {
  return [folder.name, ...names].join("/");
}

function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

async function identitiesOf(paths: (string | undefined)[]): Promise<string[]> {
  const found = await Promise.all(paths.map((path) => path && stat(path, { bigint: true }).catch(() => undefined)));
  return found.flatMap((stats) => (stats ? identityOf(stats) : []));
}

/** What decides how the cell behaves, or holds its secrets. */
function ownPaths({
  file,
  cell,
  policy,
  trust,
  http,
  admin,
  device,
  providers,
  toolServers,
}: CellConfig): (string | undefined)[] {
  return [
    file,
    cell.dataDir,
    policy,
    ...trust.modelKeys,
    ...[http.tls, admin?.tls].flatMap((files) => Object.values(files ?? {})),
    ...[...providers, ...toolServers].map(({ caFile }) => caFile),
    ...toolServers.map(({ command }) => command),
    ...(device?.commands ?? []).map(({ program }) => program),
  ];
}

/**
 * An open folder under a granted one. Each name is opened alone, follows no link, and is judged by what was opened.
 * On Linux it is looked up from its parent's descriptor, so a link that is swapped in above it changes nothing.
 */
export class OpenFolder {
  readonly path: string;
  readonly handle: FileHandle;
  readonly #barred: Set<string>;

  private constructor(handle: FileHandle, path: string, barred: Set<string>) {
    this.handle = handle;
    this.path = process.platform === "linux" ? `/proc/self/fd/${handle.fd}` : path;
    this.#barred = barred;
  }

  static async at<Result>(
    config: CellConfig,
    { folder, names }: Place,
    use: (open: OpenFolder) => Promise<Result>,
  ): Promise<Result> {
    const root = await realpath(folder.path);
    const own = await identitiesOf(ownPaths(config));
    const above = [root];
    for (let path = root; path !== dirname(path); path = dirname(path)) above.push(dirname(path));
    if ((await identitiesOf(above)).some((each) => own.includes(each))) throw new Refusal("It is the cell's own.");
    // A granted folder inside this one has a label of its own, and is reached by its own name.
    const granted = await identitiesOf((config.device?.folders ?? []).map(({ path }) => path));
    const handle = await open(root, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    return new OpenFolder(handle, root, new Set([...own, ...granted])).within(names, use).finally(() => handle.close());
  }

  async within<Result>([name, ...rest]: string[], use: (open: OpenFolder) => Promise<Result>): Promise<Result> {
    if (name === undefined) return use(this);
    const handle = await this.open(name, "folder");
    return new OpenFolder(handle, join(this.path, name), this.#barred).within(rest, use).finally(() => handle.close());
  }

  /** Refuses all but a plain file or folder. */
  async inspect(name: string): Promise<BigIntStats> {
    return this.#permitted(await lstat(join(this.path, name), { bigint: true }));
  }

  async open(name: string, kind: "file" | "folder"): Promise<FileHandle> {
    // Merely opening a device or a pipe can have an effect.
    const seen = await this.inspect(name);
    if (seen.isFile() !== (kind === "file")) throw new Refusal(`${name} is not a ${kind}.`);
    const handle = await open(join(this.path, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    try {
      if (identityOf(this.#permitted(await handle.stat({ bigint: true }))) !== identityOf(seen))
        throw new Refusal("It was replaced meanwhile.");
      return handle;
    } catch (error) {
      await handle.close();
      throw error;
    }
  }

  #permitted(stats: BigIntStats): BigIntStats {
    if (this.#barred.has(identityOf(stats)))
      throw new Refusal("It is the cell's own, or is granted under another name.");
    if (stats.isSymbolicLink() || (stats.isFile() && stats.nlink > 1n)) throw new Refusal("Links are not followed.");
    if (!stats.isFile() && !stats.isDirectory()) throw new Refusal("It is neither a file nor a folder.");
    return stats;
  }
}
