export function pickVariables(
  env: NodeJS.ProcessEnv,
  wanted: (name: string) => boolean,
): Record<string, string> {
  const pairs = Object.entries(env).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return Object.fromEntries(pairs.filter(([name]) => wanted(name)));
}
