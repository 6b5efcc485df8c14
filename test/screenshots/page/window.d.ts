interface Window {
  drawDashboard(shot: { dashboard: any; variables: Record<string, string>; prometheus: string; now: number }): Promise<object[]>;
}
