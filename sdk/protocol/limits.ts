export const KiB = 1024;
export const MiB = 1024 * KiB;

export const limits = {
  bodyBytes: 8 * MiB,
  attachmentBytes: 2048 * MiB,
  attachmentsPerMessage: 32,
  /** Names and values of a message's own `headers`, together. */
  headerBytes: 8 * KiB,
  headersPerMessage: 64,
  /** Characters of a type, correlation id, key, content type or file name. */
  fieldLength: 256,
  nameLength: 100,
  signatureLength: 8192,
  reasonLength: 2000,
  /** How long a caller may wait for a reply. */
  timeoutMs: 600_000,
  visitorBodyBytes: 64 * KiB,
  jsonRequestBytes: 1 * MiB,
  /** A parcel is closed once it has passed this size. */
  parcelBytes: 512 * KiB,
  batchMessages: 1024,
  frameBytes: 12 * MiB,
} as const;
