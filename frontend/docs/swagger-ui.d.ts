// The package's typed entry point also pulls in a Node.js helper and an unused preset.
declare module "swagger-ui-dist/swagger-ui-bundle.js" {
  export { SwaggerUIBundle as default } from "swagger-ui-dist";
}
