/** The package's version. A test keeps it equal to package.json's, which a bundled app does not have. */
export const VERSION = "0.3.0";
