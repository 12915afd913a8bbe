import { storeContract } from "../../../../test/support/store-contract/index.ts";
import { embeddedStore } from "./index.ts";

storeContract(async (own) => embeddedStore(own));
