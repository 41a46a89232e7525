// The addresses of the dashboard's pages, and of the coverage browser's.
import { address, withQuery } from "./api.js";

export const overviewLink = (choice = {}) => withQuery("#/", choice);
export const jobLink = (job) => `#/jobs/${job}`;
export const testLink = (job, name) => withQuery(`#/jobs/${job}/test`, { name });
export const seriesLink = (series, folder) => withQuery(`#/series/${series}`, { folder });

export const artifactLink = (job, file) =>
  address(`v1/jobs/${job}/artifacts/${file.split("/").map(encodeURIComponent).join("/")}`);

export const hasBundle = (job) => job.artifacts.includes("coverage.bundle");

export function coverageLink(job, { folder, test, compare } = {}) {
  const place = withQuery("", { folder, test }).replace("?", "#");
  return address(withQuery(`jobs/${job}/coverage/`, { compare }) + place);
}
