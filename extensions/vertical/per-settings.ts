/** Compiles once for each settings object, which keeps its identity until it is changed. */
export function perSettings<Settings extends object, Compiled>(
  compile: (settings: Settings) => Compiled,
): (settings: Settings) => Compiled {
  const cache = new WeakMap<Settings, Compiled>();
  return (settings) => {
    const compiled = cache.get(settings) ?? compile(settings);
    cache.set(settings, compiled);
    return compiled;
  };
}
